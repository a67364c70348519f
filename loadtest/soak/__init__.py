"""A long run of the reference load, watching memory and storage."""
