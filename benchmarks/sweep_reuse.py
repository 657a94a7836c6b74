"""Times a sweep that finds its model and features in the store, beside a plain `fscil eval`.

python benchmarks/sweep_reuse.py [--repeats 3]

It needs CIFAR-100, in $FSCIL_DATA or by download, and first makes one run from reference weights.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUN = ["cifar100/clom", "--checkpoint", "reference"]
GRID = ["data.shot=1,3,5", "incremental.name=class_mean,teen,whitened"]
COMMANDS = {
    "eval": ["eval", "reference"],
    "sweep": ["sweep", *RUN, *GRID],
    "the sweep again": ["sweep", *RUN, *GRID],
}


def seconds_of(words: list[str], store: Path) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "fscil_tui", *words, "--store", str(store)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, times = parser.parse_args().repeats, {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        first, copy = Path(folder, "first"), Path(folder, "copy")
        print(f"run: {seconds_of(['run', *RUN, '--name', 'reference'], first):.1f} s")
        for _ in range(repeats):
            shutil.copytree(first, copy)
            for name, words in COMMANDS.items():
                times[name].append(seconds_of(words, copy))
            shutil.rmtree(copy)
    for name, own in times.items():
        ratio = statistics.median(own) / statistics.median(times["eval"])
        print(f"{name}: {statistics.median(own):.2f} s, {ratio:.1f} times an eval")


if __name__ == "__main__":
    main()
