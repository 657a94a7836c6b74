"""Training as it is usually written, to time against: fp32, a DataLoader, per-image transforms."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.protocol import BASE
from fscil_tui.methods.head import Targets
from fscil_tui.recipe.schema import Transform
from fscil_tui.training.model import Model

WORKERS = 4


class PerImage(Dataset[tuple[Tensor, int]]):
    def __init__(self, benchmark: Benchmark, transform: Transform) -> None:
        self.images, self.labels = benchmark.train_images, benchmark.train_labels
        self.rows = np.flatnonzero(benchmark.train_sessions == BASE)
        finish = [transforms.ToTensor(), transforms.Normalize(benchmark.mean, benchmark.deviation)]
        self.transform = transforms.Compose([*_random_transforms(transform), *finish])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        row = self.rows[index]
        return self.transform(Image.fromarray(self.images[row])), int(self.labels[row])


def _random_transforms(transform: Transform) -> Iterator[Callable[..., object]]:
    """What works on whole batches, such as mixup, is left out; that favours this side."""
    mode = transforms.InterpolationMode(transform.interpolation)
    if transform.crop == "resized":
        yield transforms.RandomResizedCrop(
            transform.size, (transform.min_area, 1), interpolation=mode
        )
    else:
        yield transforms.Resize((transform.size, transform.size), mode)
    if transform.crop == "pad":
        yield transforms.RandomCrop(transform.size, transform.pad)
    if transform.flip:
        yield transforms.RandomHorizontalFlip()
    if transform.jitter:
        yield transforms.ColorJitter(transform.jitter, transform.jitter, transform.jitter)


def plain_steps(model: Model, benchmark: Benchmark) -> Iterator[int]:
    """Trains without end, and gives the number of images after each step."""
    train, device = model.recipe.train, model.hardware.device
    model.to(memory_format=torch.contiguous_format).train()
    images = PerImage(benchmark, model.recipe.transform)
    loader = DataLoader(
        images,
        min(train.batch_size, len(images)),
        shuffle=True,
        drop_last=True,
        num_workers=min(WORKERS, torch.get_num_threads()),
        pin_memory=device.type == "cuda",
        persistent_workers=True,
    )
    optimizer = torch.optim.SGD(
        model.parameters(), train.lr / 10, train.momentum, weight_decay=train.weight_decay
    )
    for inputs, labels in itertools.chain.from_iterable(itertools.repeat(loader)):
        outcome = model.head(model.backbone(inputs.to(device)), Targets(labels.to(device)))
        optimizer.zero_grad()
        torch.autograd.backward(torch.stack(list(outcome.losses.values())).sum())
        optimizer.step()
        yield len(labels)
