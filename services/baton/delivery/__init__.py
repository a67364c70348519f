"""What leaves the fleet: the address rule, secrets, and the delivery of outputs to their receivers."""
