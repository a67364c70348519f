"""Runs the real executors and gateways on a fake clock and a fake NATS, where a seed decides all."""
