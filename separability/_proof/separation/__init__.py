"""The proof of which rows of A can be positive while A w ≥ 0, as `diagnose` claims."""
