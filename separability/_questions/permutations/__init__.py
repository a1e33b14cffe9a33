"""Is it more than chance? The same question, asked again with the labels shuffled."""
