"""Writes the outputs of a run to files."""
