"""Fits under separation, through statsmodels and firthmodels. None of it is a proof."""
