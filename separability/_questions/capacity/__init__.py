"""The answer of `experiments.capacity`, kept where opening it imports no solver."""
