"""What a formula may call beside formulaic's own transforms: the names that R users type."""

from typing import Any

import numpy as np
from formulaic.materializers import PandasMaterializer
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS, C, stateful_transform

_cubic_spline: Any = TRANSFORMS["cr"]


def relevel(values: Any, ref: Any) -> Any:
    """A factor whose reference level is `ref`, given as itself or as its text."""
    levels = getattr(values, "__wrapped__", values).unique()
    base = next((level for level in levels if str(level) == str(ref)), ref)
    return C(values, TRANSFORMS["Treatment"](base))


@stateful_transform
def ns(x: Any, df: int = 1, knots: Any = None, _state: Any = None) -> Any:
    """A natural cubic spline with R's knots. With an intercept it spans what R's columns do."""
    if not _state:
        inner = np.nanquantile(x, np.linspace(0, 1, df + 1)[1:-1]) if knots is None else knots
        _state.update(inner=np.atleast_1d(inner).tolist(), spline={})
    if not _state["inner"]:
        return x
    return _cubic_spline(x, knots=_state["inner"], constraints="center", _state=_state["spline"])


_FUNCTIONS = {
    "factor": lambda values, levels=None: C(values, levels=levels),
    "relevel": relevel,
    "ns": ns,
    "c": lambda *values: list(values),
    "sqrt": np.sqrt,
    "log1p": np.log1p,
    "ifelse": np.where,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "TRUE": True,
    "FALSE": False,
}


class Materializer(PandasMaterializer):
    """formulaic's, with those names, and with the levels whose names start with two underscores."""

    INTERFACE_EXPLICIT_OVERRIDES = False  # formulaic's metaclass would ask for a decorator

    def __init__(self, data: Any) -> None:
        super().__init__(data, _FUNCTIONS)

    def _flatten_encoded_evaled_factor(self, name: str, values: Any) -> dict[str, Any]:
        about = getattr(values, "__formulaic_metadata__", None)
        if isinstance(values, dict) and about and about.kind is Factor.Kind.CATEGORICAL:
            return {about.get_format().format(name=name, field=k): v for k, v in values.items()}
        return super()._flatten_encoded_evaled_factor(name, values)
