"""Which rows are in the way? The smallest set whose removal makes the data separable."""
