"""Claims about rounding that versions 1 and 2 stored with no complete certificate.

They alone are verified by solving again, so the solver is imported only here, and late.
"""

import numpy as np

from separability._budget import Budget
from separability._data.moved import own_rows
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._proof.claims import in_system
from separability._proof.witness import Witness


def survives(system: System) -> bool | None:
    """Whether any plane survives the system's δ. None if that stays open."""
    from separability._solve.driver import decide

    found = decide(system, Budget())
    return True if found.hyperplane else False if found.witness else None


def conflict_holds(system: System, cited: Witness) -> bool:
    """That no plane survives on a witness's rows, and that one does without any, if it says so."""
    claimed = in_system(system, cited)
    if claimed is None or survives(_on_points(system, rows := claimed.rows)) is not False:
        return False
    if not claimed.irreducible or len(rows) == 1 or isinstance(system.points, RivalRows):
        return True
    return all(survives(system.subset(rows[rows != row])) for row in rows)


def _on_points(system: System, rows: np.ndarray) -> System:
    places, rival_rows = np.unique(own_rows(system, rows)), system.points
    if not isinstance(rival_rows, RivalRows):
        return system.subset(places)
    points, codes = rival_rows.base.points.subset(places), rival_rows.codes[places]
    return System.bare(RivalRows(points, codes, rival_rows.others + 1, rival_rows.base.intercept))
