"""The smallest whole weights that separate."""
