"""What a solved cone means for the model."""
