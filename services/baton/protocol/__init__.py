"""What the fleet stores and says, and who owns which lane. No I/O."""
