"""Timing and printing that every suite shares."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(os.environ.get("SEPARABILITY_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Timing(NamedTuple):
    seconds: float
    value: Any
    finished: bool = True

    def __str__(self) -> str:
        return duration(self.seconds) if self.finished else f"over {duration(self.seconds)}"


def timed(work: Callable[[], Any], repeats: int = 7, patience: float = 2.0) -> Timing:
    """The median of several runs, or of as many as start within `patience` seconds.

    A first run that is followed by others is left out, as it pays for imports and compilation.
    """
    time.sleep(0.2)  # lets the previous contender's BLAS threads stop spinning
    times: list[float] = []
    while len(times) <= repeats and sum(times) < patience:
        started = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - started)
    return Timing(statistics.median(times[1:] or times), value)


def limited(work: Callable[[], Any], limit: float, repeats: int = 7) -> Timing:
    """`timed` in a forked process that is ended at `limit` seconds, for peers that may not stop."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(timed(work, repeats)))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit + 0.2) else Timing(limit, None, False)
    except EOFError:  # it crashed, or ran out of memory
        return Timing(limit, None)
    finally:
        child.kill()
        child.join()


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.3g} s"


def speedup(ours: Timing, peer: Timing) -> str:
    ratio = peer.seconds / ours.seconds
    return f"{'' if peer.finished else 'over '}{ratio:,.{1 if ratio < 20 else 0}f}×"


def print_row(cells: Sequence[object], header: bool = False) -> None:
    """One row of a Markdown table, shown as soon as it is known."""
    if header:
        print()
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|" + "---|" * len(cells))
