"""The names of families, and which one answers for a model."""

from typing import Any, NamedTuple

import numpy as np

from separability._errors import InputError

FAMILIES = ("binomial", "multinomial", "ordinal", "poisson", "cox")
OTHER_MODELS = 'For other models see "Which family answers" in docs/regression-guide.md'


class Family(NamedTuple):
    name: str
    link: str = ""  # where it is not the usual one. Of these only a binomial's log separates apart
    variance: str = ""  # "quasi" or "negative binomial", which change only the fit

    @property
    def title(self) -> str:
        """What people call the model."""
        if self.variance:
            return f"quasi-{self.name}" if self.variance == "quasi" else self.variance
        return "log-binomial" if self.link == "log" else self.link or self.name


_LINKS = "probit", "cloglog", "loglog", "cauchy"
_OTHER_NAMES = {
    **dict.fromkeys(["logit", "logistic"], Family("binomial")),
    **{link: Family("binomial", link) for link in _LINKS},
    "logbinomial": Family("binomial", "log"),
    **dict.fromkeys(["negativebinomial", "negbin"], Family("poisson", "", "negative binomial")),
    **{f"quasi{name}": Family(name, "", "quasi") for name in ("binomial", "poisson")},
}


def read_family(family: Any) -> Family:
    """From a name, or from a family of statsmodels."""
    if is_of_statsmodels(family):
        return _of_statsmodels(family() if isinstance(family, type) else family)
    name = "".join(filter(str.isalpha, family.lower())) if isinstance(family, str) else ""
    if name in FAMILIES or name in _OTHER_NAMES:
        return _OTHER_NAMES.get(name, Family(name))
    raise InputError(
        f"unknown family {family!r}; choose from {', '.join(FAMILIES)}. {OTHER_MODELS}"
    )


def is_of_statsmodels(value: Any) -> bool:
    """False for a subclass, which may have another likelihood."""
    return (value if isinstance(value, type) else type(value)).__module__.startswith("statsmodels.")


def _of_statsmodels(family: Any) -> Family:
    kind = type(family).__name__
    if kind not in ("Binomial", "Poisson", "NegativeBinomial"):
        raise InputError(f"cannot diagnose the statsmodels family {kind}. {OTHER_MODELS}")
    link = type(family.link).__name__.lower() if is_of_statsmodels(family.link) else ""
    if kind != "Binomial" and link == "log":
        return read_family(kind)
    if kind == "Binomial" and link == "cdflink":
        require_unbounded(family.link.dbn)
        return Family("binomial", "CDF link")
    if kind == "Binomial" and link in ("logit", "log", *_LINKS):
        return Family("binomial", "" if link == "logit" else link)
    # Under other links the mean reaches both its bounds at finite scores, a different question.
    link = type(family.link).__name__
    raise InputError(f"cannot diagnose a {kind} model with a {link} link. {OTHER_MODELS}")


def require_unbounded(distribution: Any) -> None:
    if np.isfinite(distribution.support()).any():
        raise InputError(
            "cannot diagnose a link whose probability reaches 0 or 1 at a finite score"
        )
