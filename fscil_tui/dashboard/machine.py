import os
import platform

import psutil

from fscil_tui.gpus import gpu_count, gpu_load, gpu_number
from fscil_tui.store.records import Status

GIB = 2**30


def device_names() -> list[str]:
    count, visible = gpu_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:  # NVML ignores it
        count = min(count, len([word for word in visible.split(",") if word not in ("", "-1")]))
    apple = ["mps"] if (platform.system(), platform.machine()) == ("Darwin", "arm64") else []
    return ["auto", *(f"cuda:{index}" for index in range(count)), *apple, "cpu"]


def device_words(status: Status) -> str:
    """Name a run's card as nvidia-smi does, because each run may call another one cuda:0."""
    if status.gpu_uuid is None:
        return status.device or ""
    number = gpu_number(status.gpu_uuid)
    return "GPU" if number is None else f"GPU {number}"


def load_words(status: Status) -> str:
    """Describe the load and memory of a run's GPU, or else of the CPU and the RAM."""
    if status.gpu_uuid is None:
        ram = psutil.virtual_memory()
        used = (ram.total - ram.available) / GIB
        return f"CPU {psutil.cpu_percent():.0f}%  RAM {used:.1f}/{ram.total / GIB:.0f} GiB"
    if (load := gpu_load(status.gpu_uuid)) is None:
        return "GPU load unknown"
    memory = f"{(load.total - load.free) / GIB:.1f}/{load.total / GIB:.0f} GiB"
    return f"{device_words(status)}: {load.percent}%  {memory}"
