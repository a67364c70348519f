"""Reads data files as ticks. Polars is slow to load, so only `options` is for importing at start-up."""
