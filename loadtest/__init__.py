"""Benchmarks on real processes."""
