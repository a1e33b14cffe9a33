"""Separation in regression models: which rows, which coefficients, and why."""
