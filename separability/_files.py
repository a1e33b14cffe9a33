"""Outputs that are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from separability._errors import InputError


def require_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an output now, rather than after the work that it should hold."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {str(path)!r}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {str(path)!r}: it is read-only")
    with _explained(path), TemporaryFile(dir=target.parent):
        pass


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path of the same name to write to, which replaces `path` if the block succeeds."""
    require_writable(path)
    target = Path(path).resolve()
    with _explained(path), TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder, target.name)
        yield draft
        draft.replace(target)


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror or error}") from error
