"""Writes a program as a Python module that runs where Baton is not installed."""
