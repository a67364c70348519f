"""Node kinds that other packages declare."""
