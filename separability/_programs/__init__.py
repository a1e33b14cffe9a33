"""General linear programs, by reduction to finding a halfspace."""
