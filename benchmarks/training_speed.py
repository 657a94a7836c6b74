"""CLOM's training speed on the tuned path, beside the same model trained the plain way.

    python benchmarks/training_speed.py --data DATA [--device cuda:0] [--images 500] [KEY=VALUE]...

The plain way is fp32, a DataLoader and per-image transforms. Each timing is a fresh process, so
that neither inherits the other's settings or memory; the two take turns.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.protocol import BASE
from fscil_tui.methods.head import Targets
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training import device
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import Model

IMAGES_IN_A_FULL_EPOCH = 30_000


class PerImage(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, benchmark: Benchmark) -> None:
        base = benchmark.train_sessions == BASE
        self.images, self.labels = benchmark.train_images[base], benchmark.train_labels[base]
        self.transform = transforms.Compose(
            [
                transforms.RandomCrop(32, padding=4),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize(benchmark.mean, benchmark.deviation),
            ]
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.fromarray(self.images[index])), int(self.labels[index])


def plain_epoch(model: Model, benchmark: Benchmark, workers: int) -> Callable[[], None]:
    train, where = model.recipe.train, model.hardware.device
    model.to(memory_format=torch.contiguous_format).train()
    loader = DataLoader(PerImage(benchmark), train.batch_size, shuffle=True, num_workers=workers)
    optimizer = torch.optim.SGD(
        model.parameters(), train.lr, train.momentum, weight_decay=train.weight_decay, nesterov=True
    )

    def epoch() -> None:
        model.head.start_epoch()
        for images, labels in loader:
            outcome = model.head(model.backbone(images.to(where)), Targets(labels.to(where)))
            loss = sum(outcome.losses.values())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()

    return epoch


def tuned_epoch(model: Model, benchmark: Benchmark) -> Callable[[], object]:
    trainer = Trainer(model, benchmark)
    run_step = trainer.accelerated(lambda warning: print(warning, file=sys.stderr))
    return lambda: list(trainer.epoch(run_step))


def measure(options: argparse.Namespace) -> dict[str, object]:
    recipe = load_recipe("cifar100/clom", [f"data.base_images={options.images}", *options.keys])
    benchmark = recipe.data.load(DataFolders(options.data))
    name = device.candidate_devices(options.device)[0]
    if options.way == "plain":
        hardware = device.Hardware(torch.device(name), bf16=False)
        epoch = plain_epoch(Model(recipe, benchmark, hardware), benchmark, options.workers)
    else:
        hardware = device.set_up(name, recipe.runtime)
        epoch = tuned_epoch(Model(recipe, benchmark, hardware), benchmark)
    epoch()  # warm-up
    started = time.perf_counter()
    for _ in range(options.epochs):
        epoch()
    images = options.epochs * int((benchmark.train_sessions == BASE).sum())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return hardware.describe() | {
        "seconds": (time.perf_counter() - started) * IMAGES_IN_A_FULL_EPOCH / images,
        "ram": peak / (2**30 if sys.platform == "darwin" else 2**20),
        "gpu": torch.cuda.max_memory_reserved() / 2**30 if name.startswith("cuda") else 0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--data", type=Path, default=Path("store/data"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--images", type=int, default=500, help="of each base class")
    parser.add_argument("--epochs", type=int, default=2, help="timed, after one of warm-up")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=4, help="of the plain DataLoader")
    parser.add_argument("--way", choices=["plain", "tuned"], help="time only this, and print JSON")
    options = parser.parse_args()
    if options.way:
        print(json.dumps(measure(options)))
        return
    seconds: dict[str, list[float]] = {"plain": [], "tuned": []}
    for _ in range(options.rounds):
        for way, timings in seconds.items():
            found = json.loads(subprocess.check_output([sys.executable, *sys.argv, "--way", way]))
            timings.append(found["seconds"])
            print(
                f"{way} {found['precision']}: {found['seconds']:.2f} s per 30,000 images, peak "
                f"RAM {found['ram']:.2f} GiB, peak GPU memory {found['gpu']:.2f} GiB",
                flush=True,
            )
    plain, tuned = map(statistics.median, seconds.values())
    print(f"{found['device_name']}, {found['threads']} threads, torch {torch.__version__}")
    print(f"medians: plain {plain:.2f} s, tuned {tuned:.2f} s, {plain / tuned:.2f} times as fast")


if __name__ == "__main__":
    main()
