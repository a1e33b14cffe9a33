"""One call for the verdict and for what matters next."""
