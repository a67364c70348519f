"""Builds programs with Python calls and operators."""
