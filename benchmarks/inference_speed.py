"""Times whole `fscil predict` and `fscil teach` processes, and measures their memory.

python benchmarks/inference_speed.py [--repeats 3] [--timm] [--skip-folders]

The photos are made-up 500 x 375 JPEGs, and the networks are barely trained, so the accuracies mean
nothing. --timm adds timm's ResNet-18, which it downloads. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from processes import FSCIL, Cost, measured

T = TypeVar("T")

IMPORT_TORCH = [sys.executable, "-c", "import torch"]
PHOTOS = ["data.name=folder", "data.root=photos"]
ONE_EPOCH = ["train.epochs=1", "runtime.previews=0"]
RUNS = {
    "resnet18": ["cub200/baseline", *PHOTOS, *ONE_EPOCH, "backbone.weights=null"],
    "ctrl": ["cifar100/ctrl", "data.name=folder", "data.root=small", "data.base_classes=60"],
    "timm": ["cub200/frozen-resnet18", *PHOTOS],
}
RUNS["ctrl"] += [*ONE_EPOCH, "train.batch_size=64", "data.shot=2"]
FEW, MANY = 1_000, 10_000


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def elsewhere(work: Callable[[], T]) -> T:
    """A child's peak memory starts at its parent's, so this process imports nothing large."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work).result()


def make_images() -> None:
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    for root, classes, count in (("photos", 10, 10), ("new", 5, 5), ("small", 100, 3)):
        size = (32, 32) if root == "small" else (500, 375)
        for label in range(classes):
            (folder := Path(root, f"{root}-{label:03}")).mkdir(parents=True)
            for number in range(count):
                coarse = Image.fromarray(random.integers(256, size=(60, 80, 3), dtype=np.uint8))
                coarse.resize(size).save(folder / f"{number}.jpg", quality=90)
    photos = sorted(Path("photos").glob("*/*"))
    for count in (FEW, MANY):
        Path(str(count)).mkdir()
        for number in range(count):
            os.link(photos[number % len(photos)], Path(str(count), f"{number}.jpg"))


def grow_to_cifar100() -> None:
    """Give the CTRL-FSCIL run 50,000 and 10,000 rows, by repeating those that it has."""
    from dataclasses import replace

    import numpy as np

    from fscil_tui.store.features import write_features
    from fscil_tui.store.run_features import stored_features
    from fscil_tui.store.store import Store

    run = Store(Path("store")).run("ctrl")
    old = stored_features(run)
    train, test = np.arange(50_000) % len(old.train_ids), np.arange(10_000) % len(old.test_ids)
    sessions = old.train_sessions[train]
    sessions[len(old.train_ids) :] = np.where(sessions[len(old.train_ids) :] > 0, -1, 0)
    grown = replace(
        old.with_rows(train, test),
        train_sessions=sessions,
        train_ids=np.arange(len(train)),
        test_ids=np.arange(len(test)),
    )
    write_features(run.features_file, grown)


def extraction() -> list[Cost]:
    """What a run does to have the features of these files: decoding, and then the network."""
    import numpy as np

    from fscil_tui.data.benchmark import Selection
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.data.images.prepared import packed
    from fscil_tui.inference.predictor import Predictor
    from fscil_tui.inference.stored_result import StoredResult
    from fscil_tui.store.store import Store

    def now() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time()])

    store, files = Store(Path("store")), sorted(Path(str(FEW)).iterdir())
    model = Predictor(StoredResult.find(store, "resnet18"), "auto", "auto").files
    list(model.encode(files[:64]))  # warms it up
    start = now()
    pack = packed("timing", files, model.inputs.height, DataFolders(store.data_folder))
    decoded, images = now(), Selection(pack.images, np.arange(FEW), pack.sizes)
    model.encoder.encode(images, lambda count: None, first_layer=False)
    end = now()
    return [Cost(*(end - since).tolist()) for since in (start, decoded)]


def commands_of(names: list[str], repeat: int) -> dict[str, list[str]]:
    commands = {"import torch": IMPORT_TORCH}
    for name in names:
        result, new = f"{name}@2" if name == "ctrl" else name, f"{name}-{repeat}"
        commands[f"{name}: predict one image"] = [*FSCIL, "predict", result, f"{FEW}/0.jpg"]
        commands[f"{name}: teach 25 shots"] = [*FSCIL, "teach", result, "new", "--name", new]
    return commands


def time_commands(names: list[str], repeats: int) -> None:
    # Taking turns spreads a noisy machine's moods over all of them.
    rounds = [list(map(measured, commands_of(names, n).values())) for n in range(repeats)]
    torch, *others = map(median, zip(*rounds, strict=True))
    print(f"{f'seconds: medians of {repeats}':44}{'wall':>8}{'CPU':>8}")
    print(f"{'import torch':44}{torch.wall:8.2f}{torch.cpu:8.2f}")
    for title, cost in zip(list(commands_of(names, 0))[1:], others, strict=True):
        beyond = f"{cost.wall - torch.wall:+8.2f}{cost.cpu - torch.cpu:+8.2f}"
        print(f"{f'{title}, beyond that':44}{beyond}")


def time_folders() -> None:
    few, many = (
        measured([*FSCIL, "predict", "resnet18", str(count), "--format", "csv"])
        for count in (FEW, MANY)
    )
    share = FEW / (MANY - FEW)  # the difference leaves out the start-up
    predicting = Cost(share * (many.wall - few.wall), share * (many.cpu - few.cpu))
    titles = ("predict", "a run's decoding and features", "its features alone")
    print(f"\n{'resnet18: images a second':44}{'wall':>8}{'CPU':>8}")
    for title, cost in zip(titles, [predicting, *elsewhere(extraction)], strict=True):
        print(f"{title:44}{FEW / cost.wall:8.1f}{FEW / cost.cpu:8.1f}")
    print(f"peak MiB: {few.mebibytes:.0f} for {FEW:,} images, {many.mebibytes:.0f} for {MANY:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--timm", action="store_true")
    parser.add_argument("--skip-folders", action="store_true")
    options = parser.parse_args()
    names = [name for name in RUNS if options.timm or name != "timm"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FSCIL_STORE"] = "store"
        elsewhere(make_images)
        for name in names:
            measured([*FSCIL, "run", *RUNS[name], "--name", name])
        elsewhere(grow_to_cifar100)
        measured([*FSCIL, "eval", "ctrl"])
        time_commands(names, options.repeats)
        if not options.skip_folders:
            time_folders()


if __name__ == "__main__":
    main()
