"""The methods' inner loops, compiled by numba, and what runs them in chunks."""
