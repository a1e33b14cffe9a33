"""The parts of an explanation that are no answers of their own."""

from dataclasses import dataclass

from separability._numeric.arrays import Floats, Indices


@dataclass(frozen=True)
class HeldOut:
    """How the widest plane of the other rows does on each row. This is an estimate.

    Each pair of counts is for the negative class, then the positive one.
    """

    tested: tuple[int, int]
    right: tuple[int, int]
    folds: int  # those that were finished
    planned: int

    def __post_init__(self) -> None:
        pairs = zip(self.right, self.tested, strict=True)
        if not (any(self.tested) and all(0 <= right <= tested for right, tested in pairs)):
            raise ValueError("the counts of held-out rows do not fit together")

    @property
    def accuracy(self) -> float:
        return sum(self.right) / sum(self.tested)

    @property
    def majority(self) -> float:
        """The accuracy of always naming the larger class."""
        return max(self.tested) / sum(self.tested)


@dataclass(frozen=True, eq=False)
class Picture:
    """Some of the rows, placed on two axes. It is kept so that the page needs no data."""

    rows: Indices
    across: Floats
    up: Floats
    codes: Indices  # each row's position in `classes`
    classes: tuple[str, ...]
    axes: tuple[str, str]
    marked: Indices  # among `rows`
    mark: str  # what those are
    has_plane: bool  # if so, it is where `across` is zero
    margin: float

    def __post_init__(self) -> None:
        if not len(self.rows) == len(self.across) == len(self.up) == len(self.codes) > 0:
            raise ValueError("the picture's lists differ in length")
