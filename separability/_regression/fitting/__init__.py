"""The limit that a fit tends to under separation. All of it is in floating point."""
