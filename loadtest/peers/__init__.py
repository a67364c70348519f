"""Baton beside csp and bytewax, on the same work."""
