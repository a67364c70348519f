"""Runs a program's past again, from its saved states and the feed. It writes and sends nothing."""
