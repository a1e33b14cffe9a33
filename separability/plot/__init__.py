"""Pictures of results and comparisons. This needs the `plot` extra.

Each draws on matplotlib axes, and returns them. `label` names what a call draws, so that several
calls can share the axes.
"""

from separability.plot._comparisons import against, comparison
from separability.plot._labellings import labellings
from separability.plot._lecture import novikoff, sphere, updates
from separability.plot._points import points
from separability.plot._polygon import polygon
from separability.plot._runs import convergence, steps

__all__ = [
    "against",
    "comparison",
    "convergence",
    "labellings",
    "novikoff",
    "points",
    "polygon",
    "sphere",
    "steps",
    "updates",
]
