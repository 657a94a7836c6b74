"""Times `fscil eval` with and without draws, beside an earlier version of the package.

    fscil run cifar100/clom --checkpoint reference --name clom
    fscil run cifar100/ctrl --name ctrl
    mkdir earlier && git archive 2c95db5 fscil_tui recipes | tar -x -C earlier
    python benchmarks/draws_speed.py earlier [--store store] [--only REGEX]

The versions take turns on a copy of those two runs. Needs Linux or macOS.
"""

import argparse
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from processes import FSCIL, measured

# The run, the classifier, the number of draws, and how many times each version is timed.
CASES = [
    ("ctrl", "class_mean", None, 9),
    ("ctrl", "class_mean", 100, 9),
    ("ctrl", "class_mean", 1000, 3),
    ("ctrl", "ctrl", None, 3),
    ("ctrl", "ctrl", 100, 1),
    ("clom", "ranpac", None, 3),
    ("clom", "ranpac", 100, 1),
    ("ctrl", "fecam", None, 3),
    ("ctrl", "fecam", 100, 1),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a folder that holds the other fscil_tui")
    parser.add_argument("--store", type=Path, default=Path("store"))
    parser.add_argument("--only", default="", help="time the rows whose titles match")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        for run in ("clom", "ctrl"):
            shutil.copytree(options.store / "runs" / run, Path(store, "runs", run))
        for run, name, draws, repeats in CASES:
            if not re.search(options.only, title := f"{name}, {draws or 'no'} draws"):
                continue
            command = [*FSCIL, "eval", run, f"incremental.name={name}", "--store", store]
            command += ["--draws", str(draws)] if draws else []
            versions = (options.earlier.resolve(), None)
            rounds = [[measured(command, each) for each in versions] for _ in range(repeats)]
            by_version = list(zip(*rounds, strict=True))
            then, now = (statistics.median(each.wall for each in own) for own in by_version)
            old, new = (max(each.mebibytes / 1024 for each in own) for own in by_version)
            times = f"{then:8.2f} s {now:8.2f} s {then / now:5.2f} times"
            print(f"{title:24}{times} {old:6.2f} GiB {new:5.2f} GiB", flush=True)


if __name__ == "__main__":
    main()
