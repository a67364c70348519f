"""The operators and functions of expressions."""
