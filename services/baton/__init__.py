"""Dataflow programs that keep running, tick for tick, through every release."""
