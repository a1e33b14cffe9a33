"""Find out why a logistic regression has no estimate, get its tables, and mend the model.

In this made-up trial, every patient of one small clinic was cured.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import separability as sep


def trial(patients: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    dose, age = rng.choice([5, 10, 20, 40], patients), rng.integers(18, 90, patients)
    cured = dose / 20 - age / 50 + rng.logistic(size=patients) > 0
    clinic = rng.choice(["city", "coast", "valley"], patients).astype(object)
    clinic[np.flatnonzero(cured)[:6]] = "island"
    return pd.DataFrame({"cured": cured, "dose": dose, "age": age, "clinic": clinic})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use fewer patients")
    parser.add_argument("--out", type=Path, default=Path(), help="folder for the saved files")
    arguments = parser.parse_args()

    data, formula = trial(300 if arguments.quick else 20_000), "cured ~ dose + age + clinic"
    found = sep.diagnose(formula, data=data)
    print(found, data.loc[found.labels], sep="\n\n")
    arguments.out.mkdir(parents=True, exist_ok=True)
    found.to_json(arguments.out / "diagnosis.json")

    firth = found.fit(method="firth")
    print(f"\n{found.fit()}\n\n{firth.describe(ratios=True)}")
    firth.to_csv(arguments.out / "odds_ratios.csv", ratios=True)

    print("\nWith the island counted as part of the coast:")
    print(sep.diagnose(formula, data=data.replace({"clinic": {"island": "coast"}})))


if __name__ == "__main__":
    main()
