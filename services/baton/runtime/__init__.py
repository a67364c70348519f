"""Runs one compiled program: synchroniser, clock, timers and state. No I/O."""
