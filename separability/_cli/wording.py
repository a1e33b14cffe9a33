"""The library's messages name Python arguments. A command's user needs the flags.

Only a message's first word and whole phrases are changed, so that a column named `order` or
`time_limit` stays as it is.
"""

import re

_FIRST_WORD = re.compile(
    r"^(?:n_)?(time_limit|max_epochs|max_iterations|jobs|seed|tol|lift|degree|repeats|trials"
    r"|sigmas|positive|order|weights|size)s?(?:=| (?=(?:must|is|has|names|leaves|cannot) ))"
)
_PHRASES = {
    "more with time_limit": "more with --time-limit",
    'Allow more, or use method="auto"': "Use --method auto",
    'Use method="auto"': "Use --method auto",
    "not within tol=": "not within --tol ",
    'set missing to "drop"': "pass --missing drop",
    "set intercept to False": "pass --no-intercept",
    "with positive, or choose the family": "with --positive, or choose the --family",
    "give order, lowest": "give --order, lowest",
    'with scale="none"': "with --scale none",
    "sizes are for a family, which is a function,": "--size is for --family",
    "the sizes do not fit": "--size does not fit",
    "fix it with functools.partial(family, seed=...)": "see --seed",
    "; rescale X": "; rescale the columns",
}


def with_flags(message: str) -> str:
    message = _FIRST_WORD.sub(lambda word: f"--{word[1].replace('_', '-')} ", message)
    message = re.sub(r"^y has ", "the target has ", message)
    for phrase, flags in _PHRASES.items():
        message = message.replace(phrase, flags)
    return message
