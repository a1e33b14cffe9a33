"""How a stored sweep is matched with the one that is asked for, so that only what is new runs."""

from collections.abc import Iterator
from typing import Any

from separability._errors import InputError

Settings = dict[str, Any]

_GROWING = ("sizes", "sigmas", "trials", "methods")


def merged_settings(stored: Settings, wanted: Settings, name: str) -> Settings:
    """The smallest sweep that holds both, with the wanted sizes, σ and methods first."""
    sizes, methods = size_places(stored, wanted), method_places(stored, wanted)
    other_sizes = [size for k, size in enumerate(stored["sizes"]) if k not in sizes]
    other_methods = [method for k, method in enumerate(stored["methods"]) if k not in methods]
    for difference in _conflicts(stored, wanted, other_methods):
        raise InputError(
            f"{name} was made with other settings ({difference}). Only its trials, sigmas, sizes "
            "and methods can grow; repeat the rest, or write somewhere else"
        )
    return wanted | {
        "sizes": wanted["sizes"] + other_sizes,
        "sigmas": list(dict.fromkeys(wanted["sigmas"] + stored["sigmas"])),
        "trials": max(wanted["trials"], stored["trials"]),
        "methods": wanted["methods"] + other_methods,
    }


def size_places(stored: Settings, wanted: Settings) -> list[int | None]:
    """Where each wanted size is among the stored ones."""
    known = [size["arguments"] for size in stored["sizes"]]
    asked = (size["arguments"] for size in wanted["sizes"])
    return [known.index(each) if each in known else None for each in asked]


def method_places(stored: Settings, wanted: Settings) -> list[int | None]:
    """Likewise for methods. They match by settings, since a label can change as others join it."""
    known, asked = stored["methods"], wanted["methods"]
    places = [known.index(method) if method in known else None for method in asked]
    for position, method in enumerate(asked):
        for k, old in enumerate(known):
            if (
                places[position] is None
                and k not in places
                and old["settings"] == method["settings"]
            ):
                places[position] = k
    return places


def _conflicts(stored: Settings, wanted: Settings, other_methods: list[Settings]) -> Iterator[str]:
    for part in wanted:
        if part not in _GROWING and (part in stored or part != "positive"):  # older files lack it
            yield from _differences(stored.get(part), wanted[part], part)
    names = [[*each["sizes"][0]["arguments"]] for each in (stored, wanted)]
    if set(names[0]) != set(names[1]):
        yield f"the sizes named {names[0]}"
    for place, size in zip(size_places(stored, wanted), wanted["sizes"], strict=True):
        known_by = ("m", "d", "digest") if size["digest"] else ("m", "d")
        if place is not None and any(stored["sizes"][place][key] != size[key] for key in known_by):
            yield "the data differs"
    labelled = {method["label"]: method for method in wanted["methods"]}
    for old in other_methods:
        if old["label"] in labelled:
            yield from _differences(old, labelled[old["label"]], old["label"])


def _differences(stored: Any, wanted: Any, place: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for name in stored | wanted:
            yield from _differences(stored.get(name), wanted.get(name), f"{place}.{name}")
    elif stored != wanted:
        yield f"{place} was {stored!r:.80}, and is now {wanted!r:.80}"
