"""Formulas as R users type them. formulaic expands the terms and codes the factors."""
