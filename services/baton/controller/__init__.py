"""Joins a fleet to Kubernetes. The only code that imports its client; the fleet runs without it."""
