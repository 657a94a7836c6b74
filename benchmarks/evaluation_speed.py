"""Times whole `fscil eval` and `pack` processes on made-up features of CIFAR-100's size.

python benchmarks/evaluation_speed.py [--repeats 5] [--skip-large]

The features are Gaussian classes, so the accuracies mean nothing. Needs Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FSCIL = [sys.executable, "-m", "fscil_tui"]
IMPORT_TORCH = [sys.executable, "-c", "import torch"]
CLASS_MEAN = "incremental.name=class_mean"
GIB = 2**30


def make_run(store: Path, name: str, dimension: int, scale: int) -> None:
    """A run of cifar100/ctrl with an untrained controller, at `scale` times the classes."""
    import numpy as np

    from fscil_tui.classifiers import TrainedModel
    from fscil_tui.data.protocol import Layout, draw_sessions
    from fscil_tui.methods.settings import Task
    from fscil_tui.recipe.loading import load_recipe
    from fscil_tui.runner.launching import Launch, create_run
    from fscil_tui.store.features import FeatureSet, write_features
    from fscil_tui.store.store import Store

    random, layout = np.random.default_rng(0), Layout(60 * scale, 5, 5, 100 * scale)
    centres = random.standard_normal((layout.classes, dimension), np.float32) / 4

    def split(per_class: int) -> tuple[np.ndarray, np.ndarray]:
        labels = random.permutation(np.repeat(np.arange(layout.classes), per_class))
        features = random.standard_normal((len(labels), dimension), np.float32)
        features += centres[labels]
        return features.clip(min=0, out=features), labels

    (train, train_labels), (test, test_labels) = split(500), split(100)
    overrides = [f"method.proxies={60 * scale}"]
    method = load_recipe("cifar100/ctrl", overrides).method
    head = method.build(Task(dimension, 60, 100)).session_tensors() if scale == 1 else {}
    features = FeatureSet(
        class_names=list(map(str, range(layout.classes))),
        model=TrainedModel({"backbone": dimension}, {key: t.numpy() for key, t in head.items()}),
        standard_shots=True,
        train_features=train,
        train_labels=train_labels,
        train_sessions=draw_sessions(train_labels, layout, seed=0),
        train_ids=np.arange(len(train)),
        test_features=test,
        test_labels=test_labels,
        test_ids=np.arange(len(test)),
        train_first_layer=train[:, :64],
    )
    run = create_run(Store(store), Launch("cifar100/ctrl", overrides, name))
    write_features(run.features_file, features)


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak GiB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / GIB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--skip-large", action="store_true", help="it writes 1.7 GB")
    parser.add_argument("--make", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.make:
        store, name, dimension, scale = options.make
        return make_run(Path(store), name, int(dimension), int(scale))
    with tempfile.TemporaryDirectory() as store:

        def evaluation(name: str, dimension: int, scale: int = 1) -> list[str]:
            # In a process of its own, because a child's peak memory starts at its parent's.
            measure([sys.executable, __file__, "--make", store, name, str(dimension), str(scale)])
            return [*FSCIL, "eval", name, "--store", store]

        def packing(name: str) -> list[str]:
            return [*FSCIL, "pack", name, "-o", f"{store}/pack.zip", "--force", "--store", store]

        narrow, wide = evaluation("narrow", 64), evaluation("wide", 640)
        commands = {
            "import torch": IMPORT_TORCH,
            "class mean, 64 dimensions": [*narrow, CLASS_MEAN],
            "class mean, 640 dimensions": [*wide, CLASS_MEAN],
            "1,000 draws, 64 dimensions": [*narrow, CLASS_MEAN, "--draws", "1000"],
            "1,000 draws, 640 dimensions": [*wide, CLASS_MEAN, "--draws", "1000"],
            "CTRL-FSCIL's sessions, 640 dimensions": [*wide, "incremental.steps=100"],
            "pack, 64 dimensions": packing("narrow"),
            "pack, 640 dimensions": packing("wide"),
        }
        # Taking turns spreads a noisy machine's moods over all of them.
        rounds = [[measure(each) for each in commands.values()] for _ in range(options.repeats)]
        results = dict(zip(commands, map(list, zip(*rounds, strict=True)), strict=True))
        if not options.skip_large:
            large = evaluation("large", 640, scale=10)
            results["ten times: class mean"] = [measure([*large, CLASS_MEAN])]
            results["ten times: pack"] = [measure(packing("large"))]
            results["ten times: whitened, 10 draws"] = [
                measure([*large, "incremental.name=whitened", "--draws", "10"])
            ]
    report(results)
    return None


def report(results: dict[str, list[tuple[float, float]]]) -> None:
    medians = {name: statistics.median(s for s, _ in runs) for name, runs in results.items()}
    torch = medians["import torch"]
    seconds_allowed = {"class mean": torch, "1,000": 10 * torch, "CTRL": 30}
    print(f"{os.cpu_count()} cores; medians of whole processes")
    for name, runs in results.items():
        peak = max(memory for _, memory in runs)
        verdict = "".join(
            f"  {'met' if medians[name] < limit else 'MISSED'}: under {limit:.2f} s"
            for start, limit in seconds_allowed.items()
            if name.startswith(start)
        )
        if name.startswith("ten times"):
            verdict = f"  {'met' if peak < 4 else 'MISSED'}: under 4 GiB"
        print(f"{name:40}{medians[name]:7.2f} s {peak:5.2f} GiB{verdict}")


if __name__ == "__main__":
    main()
