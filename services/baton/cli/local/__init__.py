"""A fleet on this machine: its NATS server and its other processes."""
