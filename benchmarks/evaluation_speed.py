"""Times every classifier on features, and every command that reads a run's features or results.

    python benchmarks/evaluation_speed.py [--sizes cifar100 cub200 vit] [--only REGEX] [--repeats 3]

Commands are whole processes. The API and the dashboard are timed inside a process that has started.
The features are made-up Gaussian classes, so the accuracies mean nothing. Needs Linux or macOS.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from processes import FSCIL, measured


class Size(NamedTuple):
    parts: dict[str, int]
    base_classes: int
    way: int
    classes: int
    train_images: int  # of each class
    test_images: int


SIZES = {
    "cifar100": Size({"backbone": 640}, 60, 5, 100, 500, 100),
    "cub200": Size({"backbone": 512, "mapped": 8192}, 100, 10, 200, 30, 29),
    "vit": Size({"backbone": 768}, 60, 5, 100, 500, 100),
    "ten-times": Size({"backbone": 640}, 600, 5, 1000, 500, 100),
}
ON_ANY = ["class_mean", "teen", "whitened", "calibrated", "fecam", "ranpac"]
# These continue a method's head, so they are timed on CIFAR-100 at their own backbone's dimension.
METHODS = {"ctrl": 640, "nc_fscil": 640, "cec": 64, "fact": 64}
RECIPES = {name: f"cifar100/{name.replace('_', '-')}" for name in METHODS}
WITH_TEXT = ["zero_shot", "text_blend"]
DRAWS = ["--draws", "10"]
PLOTS = ["curves", "matrix", "relations", "confusion", "tsne"]
SLOW_SECONDS = 10  # anything slower is timed once


def make_run(store: str, size_name: str, method: str) -> None:
    """Import made-up features as a run called `method`, with that method's untrained head."""
    import numpy as np

    from fscil_tui import api
    from fscil_tui.classifiers.text import text_key
    from fscil_tui.data.protocol import Layout, draw_sessions
    from fscil_tui.recipe.loading import load_recipe

    size, random = SIZES[size_name], np.random.default_rng(0)
    parts = {"backbone": METHODS[method]} if method in METHODS else size.parts
    dimension = sum(parts.values())
    centres = random.standard_normal((size.classes, dimension), np.float32) * 4 / dimension**0.4
    arrays = {"method": method, "part_names": list(parts), "part_widths": list(parts.values())}
    for split, count in (("train", size.train_images), ("test", size.test_images)):
        labels = random.permutation(np.repeat(np.arange(size.classes), count))
        features = random.standard_normal((len(labels), dimension), np.float32)
        features += centres[labels]
        arrays |= {f"{split}_features": features.clip(min=0), f"{split}_labels": labels}
    layout = Layout(size.base_classes, size.way, 5, size.classes)
    arrays["train_sessions"] = draw_sessions(arrays["train_labels"], layout, seed=0)
    head = {text_key(str(label)): centre for label, centre in enumerate(centres)}
    if method in METHODS:
        recipe = load_recipe(RECIPES[method])
        tensors = recipe.method.build(api.Task(dimension, 60, 100)).session_tensors()
        head = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
        arrays["incremental"] = recipe.incremental.model_dump_json()
    arrays |= {f"head.{name}": each for name, each in head.items()}
    api.import_features(arrays, name=method, store=store)


def seconds_inside(store: str, what: str) -> None:
    """Print the time of one call of the API, or of one action in the dashboard."""
    from fscil_tui import api

    if what.startswith("dashboard"):
        return print(asyncio.run(seconds_in_dashboard(Path(store), what)))
    arrays = api.export_features("plain", store=store)
    call = {
        "api.evaluate": partial(api.evaluate, "plain", store=store),
        "api.score": partial(api.score, arrays),
        "api.scores": partial(api.scores, "plain", store=store),
        "api.compare": partial(api.compare, "plain", store=store),
    }[what]
    started = time.perf_counter()
    call()
    return print(time.perf_counter() - started)


async def seconds_in_dashboard(store: Path, what: str) -> float:
    from fscil_tui.dashboard.app import Dashboard
    from fscil_tui.store.store import Store

    app, run = Dashboard(Store(store), None), Store(store).run("plain")
    async with app.run_test(size=(120, 36)) as pilot:
        app.open_run(run.name)
        await pilot.pause()
        results, started = len(run.result_numbers()), time.perf_counter()
        await pilot.press("a" if what == "dashboard: classes" else "e")
        await pilot.pause()
        if what == "dashboard: evaluate":
            await pilot.press("ctrl+r")
            await app.workers.wait_for_complete([w for w in app.workers if w.node is app.screen])
            assert len(run.result_numbers()) > results
        return time.perf_counter() - started


def jobs(size: str, store: Path) -> Iterator[tuple[str, str, Callable[[], float]]]:
    """Each row's title, the run that it needs, and a function that times it."""

    def command(*words: object) -> Callable[[], float]:
        return lambda: measured([*FSCIL, *words, "--store", store]).wall

    def inside(what: str) -> Callable[[], float]:
        words = [sys.executable, __file__, "--inside", str(store), what]
        return lambda: float(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)

    own = {"cifar100": list(METHODS), "vit": WITH_TEXT}.get(size, [])
    for name in [*ON_ANY, *own]:
        run = name if name in METHODS else "plain"
        yield f"eval {name}", run, command("eval", run, f"incremental.name={name}")
        yield (
            f"eval {name}, 10 draws",
            run,
            command("eval", run, f"incremental.name={name}", *DRAWS),
        )
    file, force = store / "out", "--force"
    commands = {
        "eval, 1,000 draws": command("eval", "plain", "--draws", 1000),
        "eval --metric auroc, 10 draws": command("eval", "plain", "--metric", "auroc", *DRAWS),
        **{name: command(name, "plain") for name in ("show", "compare", "analyze", "mistakes")},
        **{
            f"plot {kind}": command("plot", "plain", "--kind", kind, "-o", f"{file}.pdf", force)
            for kind in PLOTS
        },
        "export classes": command("export", "classes", "plain", f"{file}.csv", force),
        "export scores, npz": command("export", "scores", "plain", f"{file}.npz", force),
        "export scores, csv": command("export", "scores", "plain", f"{file}.csv", force),
        "features export": command("features", "export", "plain", f"{file}.npz", force),
        "features import": lambda: command(
            "features", "import", f"{file}.npz", "--name", time.time_ns()
        )(),
        "pack": command("pack", "plain@1", "-o", f"{file}.zip", force),
        "verify": command("verify", f"{file}.zip"),
    }
    calls = ["api.evaluate", "api.score", "api.scores", "api.compare"]
    commands |= {
        name: inside(name) for name in [*calls, "dashboard: classes", "dashboard: evaluate"]
    }
    yield from ((title, "plain", job) for title, job in commands.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES)[:3])
    parser.add_argument("--only", default="", help="time the rows whose titles match")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--make", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.make or options.inside:
        return make_run(*options.make) if options.make else seconds_inside(*options.inside)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as store:
            for title, run, job in jobs(size, Path(store)):
                if not re.search(options.only, title):
                    continue
                if not Path(store, "runs", run).exists():
                    measured([sys.executable, __file__, "--make", store, size, run])
                times = [job()]
                times += [job() for _ in range(options.repeats - 1) if times[0] < SLOW_SECONDS]
                print(f"{size:10}{title:32}{statistics.median(times):8.2f} s", flush=True)
    return None


if __name__ == "__main__":
    main()
