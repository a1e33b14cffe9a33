"""Keeping a time limit around steps that cannot be interrupted."""

from separability._budget import GRACE, Budget

_MULTIPLICATIONS_PER_SECOND = 1e10  # of one slow core


def require_time(budget: Budget, seconds: float) -> None:
    """Do not begin a step that would end well past the limit."""
    budget.check(max(0.0, seconds - GRACE))


def require_products(budget: Budget, multiplications: float) -> None:
    """The same for a dense product or factorisation."""
    require_time(budget, multiplications / _MULTIPLICATIONS_PER_SECOND)
