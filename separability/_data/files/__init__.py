"""Files as tables. Libraries load with the format, so that help is instant."""

from separability._data.files.reading import Reading

__all__ = ["Reading"]
