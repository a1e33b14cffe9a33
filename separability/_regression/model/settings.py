"""What a model says about its fit, beside its likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from separability._numeric.arrays import Floats

ROW_KEYWORDS = "groups", "time"  # those of `cov_kwds` that have an entry for each row
FOREIGN = "another library's"  # the type of robust errors that statsmodels cannot repeat


@dataclass(frozen=True, eq=False)
class FitSettings:
    """In the terms of statsmodels. Whatever has an entry for each row is on the rows in use."""

    cov_type: str = "nonrobust"
    cov_kwds: Mapping[str, Any] = field(default_factory=dict)
    scale: str | float | None = None
    use_t: bool | None = None
    family: Any = None  # statsmodels' own object, which may hold a link or a dispersion
    var_weights: Floats | None = None  # the factor of the weights that is no frequency
    is_gee: bool = False  # then `cov_type` and `cov_kwds` are those of a GEE
    is_observed: bool = False  # whether errors come from the observed information

    @property
    def is_robust(self) -> bool:
        return self.cov_type not in ("nonrobust", "naive")
