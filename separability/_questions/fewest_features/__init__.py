"""Which columns do it? A few that separate the classes alone, none of which can be spared."""
