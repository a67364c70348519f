"""Draws a run. Only `figure` loads matplotlib."""
