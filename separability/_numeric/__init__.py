"""Numerical pieces that know only arrays: products, exact algebra and the solver kit."""
