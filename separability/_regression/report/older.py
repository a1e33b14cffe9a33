"""Version 1 stored no certificate, so it alone is verified by solving again."""

from typing import TYPE_CHECKING

from separability._budget import Budget
from separability._regression.cone.solution import solve
from separability._regression.model.reading import Study
from separability._regression.report.findings import Findings

if TYPE_CHECKING:
    from separability._regression.report.diagnosis import Diagnosis

# What is passed over where a record lacks it: time did not allow it, or an older release.
_MAY_BE_ABSENT = "coefficients", "terms", "cause", "dependencies", "outcome", "link", "cited"


def holds(stored: "Diagnosis", study: Study) -> bool:
    solution = solve(study.model, Budget())
    ours, theirs = stored._report(whole=True), Findings(study, solution, None).report(whole=True)
    claimed = [name for name in _MAY_BE_ABSENT if getattr(ours, name) not in (None, "")]
    again = stored._of(study, solution, solution.is_exact)
    return (
        stored.exact
        and stored._verdict() == again._verdict()
        and all(getattr(ours, name) == getattr(theirs, name) for name in [*claimed, "groups"])
    )
