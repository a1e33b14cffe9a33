"""The default method, `auto`, and the numerical pieces that it is made of."""
