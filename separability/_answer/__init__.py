"""The driver: run a method within a budget, prove what it proposes, and report."""
