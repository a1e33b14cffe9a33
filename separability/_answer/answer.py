"""What every result can do: explain itself, show in a notebook, and be stored."""

import json
import warnings
from html import escape
from typing import Any, ClassVar, Self

from separability._answer import storage
from separability._answer.storage import Record

_CARD = "border-left:3px solid #888;padding:.3em .8em;max-width:60em;text-align:left"
_LINE = "white-space:pre-wrap;overflow-wrap:anywhere"


class Answer:
    """The base of every result.

    A subclass is a frozen dataclass with `repr=False`. It gives `FORMAT`, `summary`, `stop` and
    `seconds`, and `verify` if it claims a proof. Its public fields are stored by their types.
    """

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1  # the newest that this release reads

    def summary(self) -> str:
        """The explanation: a line with the answer, then the details."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        headline, *details = map(escape, self.summary().splitlines())
        lines = [f"<b>{headline}</b>", *(line.removeprefix("  ") for line in details)]
        body = "".join(f'<div style="{_LINE}">{line}</div>' for line in lines)
        # The classes stop a notebook from typesetting what lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{_CARD}">{body}</div>'

    def to_dict(self) -> Record:
        """The whole result as plain data, with the name and version of its format."""
        return storage.record_of(self.FORMAT, self)

    def to_json(self) -> str:
        """The whole result as text, which `separability.load` opens."""
        # What was loaded is written as it came, with whatever a command had added to it.
        return json.dumps(vars(self).get("_loaded") or self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open a stored result of this class. It is only a claim until `verify` has passed."""
        record = storage.parse(text)
        with storage.opening(record, cls.FORMAT, cls.VERSION):
            answer = cls._from_record(record)
        vars(answer)["_loaded"] = record
        return answer

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        return storage.restored(cls, record)


def always_true(answer: Any, field: str) -> bool:
    """The `__bool__` of a result that has always been true, even for a failure."""
    message = f"a {type(answer).__name__} is always true, even for a failure; test {field} instead"
    warnings.warn(message, stacklevel=3)
    return True
