"""The program model: its files, types and checks."""
