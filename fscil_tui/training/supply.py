"""A step's training images: all on the device, or streamed from disk a batch at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

import numpy as np
import psutil
import torch
from torch import Tensor

from fscil_tui.data.benchmark import Images, fingerprint
from fscil_tui.data.protocol import Ints
from fscil_tui.training import plan

LARGEST_SHARE_OF_MEMORY = 0.4
LARGEST_COPY_IN_RAM = 2**30  # beyond this the page cache serves a CPU as well as a copy would
UPLOAD_IMAGES = 1024

_RESIDENT: WeakValueDictionary[object, "Resident"] = WeakValueDictionary()


def fits(images: Images, count: int, device: torch.device) -> bool:
    """Say whether `count` of these images may be kept whole in the device's free memory."""
    size = count * images[0].nbytes
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return bool(size < LARGEST_SHARE_OF_MEMORY * (torch.cuda.mem_get_info(device)[0] + cached))
    free = psutil.virtual_memory().available
    return bool(size < min(LARGEST_COPY_IN_RAM, LARGEST_SHARE_OF_MEMORY * free))


class Resident:
    def __init__(self, images: Images, labels: Ints, rows: Ints, device: torch.device) -> None:
        self._all_images = images  # held, so that no other array can take its id
        self.images = torch.empty((len(rows), *images.shape[1:]), dtype=torch.uint8, device=device)
        for start in range(0, len(rows), UPLOAD_IMAGES):
            part = slice(start, start + UPLOAD_IMAGES)
            self.images[part] = torch.from_numpy(images[rows[part]])
        self.labels = torch.from_numpy(labels[rows]).to(device)

    def batches(self, table: plan.Table, batch_size: int) -> Iterator[Tensor]:
        yield from torch.split(torch.from_numpy(table).to(self.images.device), batch_size)


def resident(images: Images, labels: Ints, rows: Ints, device: torch.device) -> Resident:
    """Put the images on the device, or share the copy of a run that trains alongside."""
    key = (id(images), fingerprint(rows, labels[rows]), device)
    return _RESIDENT.get(key) or _RESIDENT.setdefault(key, Resident(images, labels, rows, device))


class Streamed(Resident):
    """Images that a thread reads from disk, one batch ahead of the step."""

    def __init__(
        self, images: Images, labels: Ints, rows: Ints, device: torch.device, batch_size: int
    ) -> None:
        super().__init__(images, labels, rows[:batch_size], device)
        self._all_labels, self._rows = labels, rows

    def batches(self, table: plan.Table, batch_size: int) -> Iterator[Tensor]:
        chosen = self._rows[table[:, plan.IMAGE].astype(np.int64)]
        staged = table.copy()
        staged[:, plan.IMAGE] = np.arange(len(table)) % batch_size
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self._read, chosen[:batch_size])
            for number, rows in enumerate(super().batches(staged, batch_size), 1):
                images, labels = coming.result()
                coming = reader.submit(self._read, chosen[number * batch_size :][:batch_size])
                self.images[: len(rows)].copy_(images, non_blocking=self.images.is_cuda)
                self.labels[: len(rows)].copy_(labels, non_blocking=self.images.is_cuda)
                yield rows

    def _read(self, rows: Ints) -> Sequence[Tensor]:
        batch = [torch.from_numpy(array[rows]) for array in (self._all_images, self._all_labels)]
        return [tensor.pin_memory() for tensor in batch] if self.images.is_cuda else batch
