"""Methods to set side by side: names, settings objects or plain functions, each under a label."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from separability._errors import InputError
from separability._solve.protocol import Method
from separability.experiments._instances import as_list
from separability.methods._table import resolve, settings_of


def labelled_methods(methods: Any, build: Callable[[Any], Any] = resolve) -> dict[str, Method]:
    given = list(methods.values()) if isinstance(methods, Mapping) else as_list(methods)
    if not given:
        raise InputError("methods is empty; name at least one")
    built = [build(method) for method in given]
    labels = list(map(str, methods)) if isinstance(methods, Mapping) else _labels(built)
    label, uses = Counter(labels).most_common(1)[0]
    if uses > 1:
        raise InputError(f"two methods are called {label!r}; pass a dict to give each a label")
    return dict(zip(labels, built, strict=True))


def _labels(methods: list[Method]) -> list[str]:
    """Each method's name; where several share it, with the settings that are not defaults."""
    uses = Counter(method.name for method in methods)
    labels = []
    for method in methods:
        changed = [
            f"{name}={value}"
            for name, value in settings_of(method).items()
            if uses[method.name] > 1 and value != getattr(type(method), name, None)
        ]
        labels.append(f"{method.name}({', '.join(changed)})" if changed else method.name)
    return labels
