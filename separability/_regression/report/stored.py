"""The findings of a diagnosis that was opened from its stored form."""

from typing import Any

from separability._answer.storage import Record, restored
from separability._errors import UndecidedError
from separability._regression.cone.solution import Basis
from separability._regression.report.text import Groups


class StoredFindings:
    """As `Findings`, for the parts that are stored."""

    def __init__(self, record: Record) -> None:
        self.parts: dict[str, Any] = {
            "coefficients": restored(dict[str, str] | None, record["coefficients"]),
            "terms": restored(tuple[str, ...] | None, record["terms"]),
            "cause": restored(tuple[str, ...] | None, record["cause"]),
        }
        self.cheap_coefficients = self.parts["coefficients"] or {}
        self.advice = restored(str, record["advice"])
        self.dependencies = restored(dict[str, tuple[str, ...]], record.get("dependencies", {}))
        self.basis = Basis(record.get("basis", Basis.PROVED if record["exact"] else Basis.ROUNDED))
        if self.basis.is_proved != record["exact"]:
            raise ValueError("its basis contradicts its field 'exact'")
        self.on_decimals = restored(tuple[str, int] | None, record.get("on_decimals"))
        self.cast = restored(tuple[str, ...], record.get("cast", []))
        self.cited = restored(tuple[str, str] | None, record.get("cited"))
        self.link, self.outcome = (
            restored(str, record.get(key, "")) for key in ("link", "outcome")
        )
        self.groups = restored(dict[str, Groups], record.get("groups", {}))

    @property
    def coefficients(self) -> dict[str, str]:
        return self._part("coefficients")

    @property
    def terms(self) -> tuple[str, ...]:
        return self._part("terms")

    @property
    def cause(self) -> tuple[str, ...]:
        return self._part("cause")

    def _part(self, name: str) -> Any:
        if self.parts[name] is None:
            raise UndecidedError(f"time ran out before this diagnosis had its {name}")
        return self.parts[name]
