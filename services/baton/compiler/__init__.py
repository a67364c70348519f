"""Turns a checked graph into Python source, once for each shape."""
