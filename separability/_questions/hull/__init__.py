"""Which points lie in the convex hull of the rows."""
