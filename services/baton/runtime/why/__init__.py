"""Explains, in words and as data, why a node gave what it gave. It only reads saved nodes."""
