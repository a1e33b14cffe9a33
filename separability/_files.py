"""Outputs that are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    if _is_a_standard_stream(target):
        raise InputError(f"cannot write {str(path)!r}: stdin, stdout or stderr is that same file")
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


def _is_a_standard_stream(target: Path) -> bool:
    """Replacing such a file, as /dev/stdout may name, would lose what it holds."""
    for descriptor in range(3):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), target.stat()):
                return True
    return False


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror or error}") from error
