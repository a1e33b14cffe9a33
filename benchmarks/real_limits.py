"""On the cases of `real`: how late a time limit or Ctrl-C is obeyed, and the memory taken."""

import signal
import threading
import time
import tracemalloc
import warnings
from contextlib import suppress
from functools import partial

import separability as sep
from benchmarks.harness import duration, print_row, timed
from benchmarks.real import PAIRS, REAL, WORDS, mnist
from tests.support.real_cases import embeddings, tfidf
from tests.support.structured_cases import FAMILIES, SIZES, SMALL_SIZES

LIMITS = 1, 5


def questions(quick):
    """Each case's name, and a function that asks it."""
    sizes = [*SMALL_SIZES.items()][:1] if quick else [*SIZES.items(), ("sparse_capacity", 8000)]
    for name, size in sizes:
        for separable in True, False:
            X, y, _ = FAMILIES[name](size, separable)
            yield f"{name} {size}, {'' if separable else 'not '}separable", partial(sep.check, X, y)
    if quick or not REAL.exists():
        return
    for words in WORDS:
        yield (
            f"TF-IDF, {words or 'all'}",
            partial(sep.check, *tfidf(REAL / "short_texts.npz", words)),
        )
    X, y = embeddings(REAL / "embeddings.npz", *PAIRS[0])
    yield "embeddings, max_margin", partial(sep.max_margin, X, y)
    yield "text, max_margin", partial(sep.max_margin, *FAMILIES["text"](SIZES["text"], True)[:2])
    for part in "train", "test":
        X, y = mnist(part)
        yield f"MNIST {part}, 2 against the rest", partial(sep.check, X, y == 2)
        yield f"MNIST {part}, joint", partial(sep.check_classes, X, y, "joint")


def interrupted(ask, after):
    """The time from Ctrl-C to the exception, or 0 if the answer came first."""
    timer = threading.Timer(after, signal.raise_signal, [signal.SIGINT])
    started = time.perf_counter()
    with suppress(KeyboardInterrupt):
        timer.start()
        ask(time_limit=LIMITS[-1] + 5)
        timer.cancel()
        timer.join()
    return max(0.0, time.perf_counter() - started - after)


def peak_megabytes(ask):
    tracemalloc.start()
    ask(time_limit=LIMITS[-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(quick: bool = False) -> None:
    header = ["Case", *(f"Past a limit of {limit} s" for limit in LIMITS), "Ctrl-C", "Peak memory"]
    print_row(header, header=True)
    with warnings.catch_warnings(action="ignore"):
        for name, ask in questions(quick):
            late, seconds = [], float("inf")
            for limit in LIMITS:
                if seconds > 0.9 * LIMITS[0]:  # otherwise it has already ended by itself
                    seconds = timed(partial(ask, time_limit=limit), repeats=0).seconds
                late.append(duration(seconds - limit) if seconds > limit else "in time")
            wait = duration(interrupted(ask, seconds / 2))
            print_row([name, *late, wait, f"{peak_megabytes(ask):,.0f} MB"])
