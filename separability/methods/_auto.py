"""Where released pickles of estimators find their default method."""

from separability._engine.auto import Auto

__all__ = ["Auto"]
