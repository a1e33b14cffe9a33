"""From formulas, frames and fitted models to the rows of a cone."""
