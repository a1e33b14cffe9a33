"""Validated data as a source of rows."""
