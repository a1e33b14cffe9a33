"""All that a diagnosis says beside its verdict, as it is stored."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from separability._account import Stop
from separability._proof.separation.certificate import Certificate, Signs
from separability._regression.model.reading import Question, Study
from separability._regression.model.separation import Separation
from separability._regression.report.outcomes import constant_groups


class Groups(NamedTuple):
    """Of a random effect."""

    levels: int
    constant: tuple[str, ...]  # those whose rows all have one outcome


@dataclass(frozen=True, eq=False)
class Report:
    """A part that time did not allow is None."""

    coefficients: dict[str, str] | None = None
    terms: tuple[str, ...] | None = None
    cause: tuple[str, ...] | None = None
    advice: str = ""
    dependencies: dict[str, tuple[str, ...]] | None = field(default=None, metadata={"since": 1})
    link: str = field(default="", metadata={"since": 1})
    outcome: str = field(default="", metadata={"since": 1})
    groups: dict[str, Groups] | None = field(default=None, metadata={"since": 1})
    # The separated rows and the dropped ones by their labels, where the index has a name.
    cited: tuple[str, str] | None = field(default=None, metadata={"since": 1})
    stop: Stop | None = field(default=None, metadata={"since": 2})
    # Version 1 asked about the decimals.
    question: Question | None = field(default=None, metadata={"since": 2})
    certificate: Certificate | None = field(default=None, metadata={"since": 2})
    signs: Signs | None = field(default=None, metadata={"since": 2})
    # That of the model with only `terms`, unless the direction already uses no other.
    explanation: Certificate | None = field(default=None, metadata={"since": 2})


def plain_facts(study: Study, found: Separation) -> dict[str, Any]:
    """The parts of a report that need no search."""
    design, response = study.design, study.model.response
    in_use, cited = design.in_use, None
    if in_use.index.name:
        cited = in_use.cite(in_use.positions[found.rows]), in_use.cite(in_use.dropped)
    groups = {
        group.name: Groups(int(np.max(group.codes)) + 1, constant_groups(group, response))
        for group in design.groups
    }
    return {
        "dependencies": found.named_dependencies(design) or None,
        "link": study.family.link,
        "outcome": response.outcome,
        "groups": groups or None,
        "cited": cited,
    }
