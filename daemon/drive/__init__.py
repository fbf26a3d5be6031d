"""The drive process: one vehicle that a person or a script steers."""
