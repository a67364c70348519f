"""Each kind of work at two sizes, through each interface."""
