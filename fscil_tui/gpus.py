"""This host's NVIDIA cards as the driver sees them, with everyone's work on them. No torch."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Device:
    """A torch device's name and, for a CUDA card, its UUID.

    The name holds only in this process, since CUDA_VISIBLE_DEVICES renumbers the cards.
    """

    name: str
    uuid: str | None = None

    @property
    def key(self) -> str:
        """The identifier that every process on this host shares for the device."""
        return self.uuid or self.name


@dataclass(frozen=True)
class GpuLoad:
    """A card's memory in bytes, and how busy it is."""

    total: int
    free: int
    percent: int

    @property
    def is_crowded(self) -> bool:
        """Tell whether less than half of the card's memory is free."""
        return self.free < self.total / 2


def gpu_load(uuid: str | None) -> GpuLoad | None:
    """Ask NVML for a card's load. Return None for a MIG slice, or for another host's card."""
    if not (uuid and gpu_count()):
        return None
    import pynvml

    try:
        card = pynvml.nvmlDeviceGetHandleByUUID(uuid)
        memory = pynvml.nvmlDeviceGetMemoryInfo(card)
        return GpuLoad(memory.total, memory.free, pynvml.nvmlDeviceGetUtilizationRates(card).gpu)
    except pynvml.NVMLError:
        return None


def least_busy_first(devices: Sequence[Device], runs: Counter[str] | None = None) -> list[Device]:
    """Sort the devices by load, given how many of our own `runs` are on each `Device.key`.

    A lack of memory ends a run, while a neighbour only slows it, so crowded cards come last.
    """

    def rank(device: Device) -> tuple[float, ...]:
        load = gpu_load(device.uuid) or GpuLoad(0, 0, 0)
        shortage = -load.free if load.is_crowded else -math.inf
        return shortage, runs[device.key] if runs else 0, load.percent, -load.free

    return sorted(devices, key=rank)


@cache
def gpu_count() -> int:
    """Count all of the host's cards, whatever CUDA_VISIBLE_DEVICES says."""
    import pynvml

    try:
        pynvml.nvmlInit()
        return int(pynvml.nvmlDeviceGetCount())
    except pynvml.NVMLError:
        return 0


@cache
def gpu_number(uuid: str) -> int | None:
    """Return the number that nvidia-smi shows for a card, if it is one of this host's."""
    import pynvml

    try:
        card = pynvml.nvmlDeviceGetHandleByUUID(uuid) if gpu_count() else None
        return None if card is None else int(pynvml.nvmlDeviceGetIndex(card))
    except pynvml.NVMLError:
        return None
