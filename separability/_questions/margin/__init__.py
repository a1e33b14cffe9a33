"""How wide is the gap? The hard-margin support vector machine, with proved bounds."""
