"""Many labellings of the same points, as a table of proved results."""
