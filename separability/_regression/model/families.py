"""The names of families, and which one answers for a model."""

from typing import Any, NamedTuple

import numpy as np

from separability._errors import InputError

FAMILIES = ("binomial", "multinomial", "ordinal", "poisson", "cox")
OTHER_MODELS = 'For other models see "Which family answers" in docs/regression-models.md'


class Family(NamedTuple):
    name: str
    variant: str = ""  # a link or distribution that separates as the family does, but fits apart


_OTHER_NAMES = {
    **dict.fromkeys(["logit", "logistic"], Family("binomial")),
    **{link: Family("binomial", link) for link in ("probit", "cloglog", "loglog", "cauchy")},
    **dict.fromkeys(["negativebinomial", "negbin"], Family("poisson", "negative binomial")),
    **{f"quasi{name}": Family(name, f"quasi-{name}") for name in ("binomial", "poisson")},
}


def read_family(family: Any) -> Family:
    """From a name, or from a family of statsmodels."""
    if (family if isinstance(family, type) else type(family)).__module__.startswith("statsmodels."):
        return _of_statsmodels(family() if isinstance(family, type) else family)
    name = "".join(filter(str.isalpha, family.lower())) if isinstance(family, str) else None
    if name in FAMILIES:
        return Family(str(name))
    if name in _OTHER_NAMES:
        return _OTHER_NAMES[str(name)]
    raise InputError(
        f"unknown family {family!r}; choose from {', '.join(FAMILIES)}. {OTHER_MODELS}"
    )


def _of_statsmodels(family: Any) -> Family:
    kind = type(family).__name__
    if kind not in ("Binomial", "Poisson", "NegativeBinomial"):
        raise InputError(f"cannot diagnose the statsmodels family {kind}. {OTHER_MODELS}")
    link = type(family.link).__name__
    if kind != "Binomial" and link.lower() == "log":
        return read_family(kind)
    if kind == "Binomial" and link == "CDFLink":
        require_unbounded(family.link.dbn)
        return Family("binomial", "CDF link")
    if kind == "Binomial" and _OTHER_NAMES.get(link.lower(), Family("")).name == "binomial":
        return _OTHER_NAMES[link.lower()]
    # Under other links the mean reaches its bound at a finite coefficient, a different question.
    raise InputError(f"cannot diagnose a {kind} model with a {link} link. {OTHER_MODELS}")


def require_unbounded(distribution: Any) -> None:
    if np.isfinite(distribution.support()).any():
        raise InputError(
            "cannot diagnose a link whose probability reaches 0 or 1 at a finite score"
        )
