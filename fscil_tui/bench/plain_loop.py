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
from fscil_tui.methods.head import Batch, Targets
from fscil_tui.methods.network import Network
from fscil_tui.training.model import Model
from fscil_tui.transforms import Augmentation

WORKERS = 4


class PerImage(Dataset[tuple[list[Tensor], int]]):
    """The base images as a torch Dataset, augmented one at a time by torchvision."""

    def __init__(self, benchmark: Benchmark, views: list[Augmentation]) -> None:
        self.images, self.labels = benchmark.train_images, benchmark.train_labels
        self.rows = np.flatnonzero(benchmark.train_sessions == BASE)
        finish = [transforms.ToTensor(), transforms.Normalize(benchmark.mean, benchmark.deviation)]
        self.views = [transforms.Compose([*_random_transforms(view), *finish]) for view in views]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[list[Tensor], int]:
        row = self.rows[index]
        image = Image.fromarray(self.images[row])
        return [view(image) for view in self.views], int(self.labels[row])


def _random_transforms(view: Augmentation) -> Iterator[Callable[..., object]]:
    """Yield a view's transforms. Leaving out cutout, mixup and CutMix favours the plain loop."""
    mode = transforms.InterpolationMode(view.interpolation)
    if view.crop in ("resized", "pad_or_resized"):
        areas = (view.min_area, view.max_area)
        yield transforms.RandomResizedCrop(view.size, areas, interpolation=mode)
    else:
        yield transforms.Resize((view.size, view.size), mode)
    if view.crop == "pad":
        yield transforms.RandomCrop(view.size, view.pad)
    if view.flip:
        yield transforms.RandomHorizontalFlip()
    if view.jitter or view.hue:
        jitter = transforms.ColorJitter(view.jitter, view.jitter, view.jitter, view.hue)
        yield transforms.RandomApply([jitter], view.jitter_probability)
    if view.greyscale:
        yield transforms.RandomGrayscale(view.greyscale)
    if view.autoaugment:
        policy = transforms.AutoAugment(transforms.AutoAugmentPolicy(view.autoaugment))
        yield transforms.RandomApply([policy], view.autoaugment_probability)


def plain_steps(model: Model, benchmark: Benchmark) -> Iterator[int]:
    """Train without end, yielding the batch's size after each step."""
    method, train, device = model.recipe.method, model.recipe.train, model.hardware.device
    model.to(memory_format=torch.contiguous_format).train()
    network = Network(model.backbone, dtype=torch.float32, layout=torch.contiguous_format)
    images = PerImage(benchmark, method.training_views(model.recipe.transform))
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
    random, epoch = np.random.default_rng(0), torch.tensor(0, device=device)
    for views, labels in itertools.chain.from_iterable(itertools.repeat(loader)):
        draws = torch.tensor(method.draw_for_batch(random, len(labels)), dtype=torch.float32)
        inputs, targets = [view.to(device) for view in views], Targets(labels.to(device))
        batch = Batch(inputs, targets, draws.to(device), epoch, 0)
        losses = model.head.training_step(network, batch).losses
        optimizer.zero_grad()
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        optimizer.step()
        with torch.no_grad():
            model.head.after_backward()
            model.head.after_step(network)
        yield len(labels)
