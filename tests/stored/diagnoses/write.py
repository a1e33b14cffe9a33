"""Wrote the files beside it, with the release that is on the path: python write.py FILE."""

import sys

import numpy as np
import pandas as pd

import separability as sep

i, j, t = (index.ravel() for index in np.indices((7, 7, 7)))
TRADE = pd.DataFrame({"i": i, "j": j, "t": t, "x": (i * j + t * t * i * j) % 5})
TRADE = TRADE.assign(y=np.arange(343) % 11, ban=np.arange(343) % 110 == 0)
WARD = pd.DataFrame(
    {"x": [0, 1, 0, 0, None], "g": [*"aabbb"], "y": [0, 1, 0, 1, 1], "t": [4, 3, 2, 1, 0]}
)
TIED = [[0.1, 0.5], [0.1 + 0.2, 0.3], [0.5, 0.1], [0, 0], [1, 1]]
MODELS = [
    (("y ~ x | g", WARD.rename_axis("id")), {"missing": "drop"}),
    (("y ~ x + ban | i^t + j^t + i^j", TRADE), {"family": "poisson"}),
    (("Surv(t, y) ~ x + strata(g)", WARD), {"missing": "drop"}),
    (([[1, 2], [2, 4], [3, 6], [4, 8]], [0, 1, 1, 2]), {"family": "ordinal"}),
    (([np.pi, np.e + 1, np.e + 2, np.pi * 1e18], [0, 0, 1, 1]), {}),
    ((TIED, [0, 1, 0, 0, 1]), {}),
    ((TIED, [0, 1, 0, 0, 1]), {"time_limit": 0}),
]

if __name__ == "__main__":
    with open(sys.argv[1], "w", encoding="utf-8") as file:
        for model, options in MODELS:
            print(sep.diagnose(*model, **options).to_json(), file=file)
