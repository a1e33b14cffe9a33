"""What every result can do: explain itself, stand in an `if`, and be stored."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from separability._account import Stop
from separability._answer import storage
from separability._answer.rendering import Citing, as_html, as_text
from separability._answer.storage import Record
from separability._errors import UndecidedError
from separability._files import written_whole


class Answer:
    """The base of every result.

    A subclass is a frozen dataclass with `repr=False`, whose public fields are stored by their
    types. It gives `FORMAT`, `_say`, `stop` and `seconds`, and `verify` if it claims a proof.
    """

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1  # the newest that this release reads
    DERIVED: ClassVar[tuple[str, ...]] = ()  # properties, stored for readers of the JSON
    # Given a file's lines, each key is written with those of the rows at the attribute.
    CITES: ClassVar[Mapping[str, str]] = {}

    if TYPE_CHECKING:

        @property
        def stop(self) -> Stop: ...

    def _say(self, cite: Citing) -> Iterator[str]:
        """The answer in one line; then why, and what to do; and any `Aside`s. Escape nothing."""
        raise NotImplementedError

    def _outcome(self) -> bool | None:
        """What an `if` sees: the verdict, or True for a success. None if undecided or failed."""
        return True if self.stop is Stop.PROVED else None

    def __bool__(self) -> bool:
        if (outcome := self._outcome()) is None:
            raise UndecidedError(
                f"this result is neither true nor false. {self.summary().splitlines()[0]}"
            )
        return outcome

    def summary(self, lines: Any = None) -> str:
        """The answer and its reason. With `lines`, each row's line in a file, it cites those."""
        return as_text(self._say(Citing(lines)))

    def details(self, lines: Any = None) -> str:
        """The summary, with the steps, timings and asides."""
        return as_text(self._say(Citing(lines)), with_asides=True)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self._say(Citing()))

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, as for `summary`, it cites those too."""
        record = storage.record_of(self.FORMAT, self)
        for name, part in list(vars(self).items()):
            if isinstance(part, Answer) and name in record:
                record[name] = part.to_dict(lines)
        record |= {name: storage.jsonable(getattr(self, name)) for name in self.DERIVED}
        for key, attribute in self.CITES.items() if lines is not None else ():
            part, _, name = key.rpartition(".")
            if (place := record.get(part) if part else record) is not None:
                place[name] = _lines_at(self, attribute, Citing(lines))
        return storage.merged(record, vars(self).get("_additions", {}))

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """The whole result as text, which `separability.load` opens. With a path, save it too."""
        return saved(json.dumps(self.to_dict(), allow_nan=False), path)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open a stored result of this class. It is only a claim until `verify` has passed."""
        record = storage.parse(text)
        with storage.opening(record, cls.FORMAT, cls.VERSION):
            answer = cls._from_record(record)
            # Such as the lines and digests that a command wrote beside the result.
            vars(answer)["_additions"] = storage.additions(record, answer.to_dict())
        return answer

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        """A format whose older versions need more than the fields' defaults migrates them here."""
        return storage.instance(cls, record)


def saved(text: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        with written_whole(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return text


def _lines_at(answer: Any, attribute: str, cite: Citing) -> list[Any] | None:
    for name in attribute.split("."):
        if (answer := getattr(answer, name)) is None:
            return None
    is_nested = len(answer) and np.ndim(answer[0])
    return [cite.numbers(rows) for rows in answer] if is_nested else cite.numbers(answer)
