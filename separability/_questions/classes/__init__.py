"""More than two classes, as a table of proved results."""
