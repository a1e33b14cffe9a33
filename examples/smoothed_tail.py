"""The heavy tail: on the doubled bit family, P(updates > t) falls only like t^(−½)."""

import argparse
from pathlib import Path

from separability.experiments import bits, smoothed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="run at a small size")
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

sweep = smoothed(
    bits(10, doubled=True),
    sigmas=0.03,
    trials=40 if args.quick else 2500,
    max_iterations=10**4 if args.quick else 3 * 10**6,
)
print(sweep)
print(sweep.tail_slopes().to_string(index=False))

sweep.plot("survival").figure.savefig(args.out / "smoothed_tail.png", dpi=110)
