"""Runs programs on lists and data frames."""
