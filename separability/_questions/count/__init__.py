"""How many labellings separate."""
