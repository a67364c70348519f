"""Faults on real processes, and a check of every output afterwards."""
