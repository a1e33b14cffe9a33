"""Solve the cone A w ≥ 0, and prove the answer."""
