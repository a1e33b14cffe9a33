"""Questions built on the core."""
