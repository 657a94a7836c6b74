"""Times feature extraction beside ONNX Runtime, and a training step of each ViT recipe.

python benchmarks/transformer_speed.py features
python benchmarks/transformer_speed.py cifar100/casp [KEY=VALUE]...

Both run in fp32 on the CPU, on made-up images, and download the ViTs' weights. They need the timm
and onnx extras, and Linux.
"""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
import torch

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training import device
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import base_stages

NETWORKS = {
    "ResNet-20": (1280, ["cifar100/baseline"]),
    "ViT-S/16": (16, ["cifar100/simplecil", "backbone.weights=vit_small_patch16_224"]),
}
ROUNDS = 5


def made_up(images: int, name: str, *overrides: str) -> tuple[Model, Benchmark]:
    recipe = load_recipe(name, [*overrides, "runtime.precision=fp32"])
    pixels = np.random.default_rng(0).integers(256, size=(images, 32, 32, 3), dtype=np.uint8)
    labels = np.arange(images) % 8
    benchmark = Benchmark(
        class_names=list("abcdefgh"),
        train_images=pixels,
        train_labels=labels,
        train_sessions=np.zeros_like(labels),
        test_images=pixels,
        test_labels=labels,
        mean=(0.5, 0.5, 0.5),
        deviation=(0.25, 0.25, 0.25),
    )
    return Model(recipe, DataFacts.of(benchmark), device.set_up("cpu", recipe.runtime)), benchmark


def seconds(work: Callable[[], object]) -> float:
    time.sleep(0.2)  # the other library's threads spin for a while
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def features(name: str, images: int, words: list[str]) -> None:
    """Ours includes the test transform. ONNX Runtime gets its inputs ready-made."""
    model, benchmark = made_up(images, *words)
    encoder, chosen = Encoder(model), benchmark.test_rows(np.arange(images))
    batches = [batch.contiguous() for batch in encoder.batches(chosen)]
    program = torch.onnx.export(model.backbone, (batches[0],), input_names=["x"], verbose=False)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    ways = (
        partial(encoder.encode, chosen, lambda count: None, first_layer=False),
        lambda: [session.run(None, {"x": batch.numpy()}) for batch in batches],
    )
    rounds = [list(map(seconds, ways)) for _ in range(1 + ROUNDS)][1:]
    ours, theirs = (images / statistics.median(each) for each in zip(*rounds, strict=True))
    print(f"{name}: {ours:.1f} images a second, ONNX Runtime {theirs:.1f}: {ours / theirs:.0%}")


def training(name: str, *overrides: str) -> None:
    images = load_recipe(name, overrides).train.batch_size
    model, benchmark = made_up(images, name, *overrides)
    trainer = Trainer(model.train(), benchmark, base_stages(model.recipe, benchmark)[0])
    rows = next(trainer.batches(0))
    trainer.step(rows[:2])
    speed = images / seconds(partial(trainer.step, rows))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {speed:.2f} images a second in a batch of {images}, {peak:.1f} GiB at most")


if __name__ == "__main__":
    if sys.argv[1:] == ["features"]:
        for network, (count, recipe_words) in NETWORKS.items():
            features(network, count, recipe_words)
    else:
        training(*sys.argv[1:])
