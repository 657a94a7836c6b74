"""This machine's devices and their load, without torch."""

import os
import platform
from functools import cache

import psutil
import pynvml

GIB = 2**30


@cache
def _gpu_count() -> int:
    try:
        pynvml.nvmlInit()
        return int(pynvml.nvmlDeviceGetCount())
    except pynvml.NVMLError:
        return 0


def device_names() -> list[str]:
    count, visible = _gpu_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:  # NVML ignores it
        count = min(count, len([word for word in visible.split(",") if word not in ("", "-1")]))
    apple = ["mps"] if (platform.system(), platform.machine()) == ("Darwin", "arm64") else []
    return ["auto", *(f"cuda:{index}" for index in range(count)), *apple, "cpu"]


def load_words(gpu_uuid: str | None) -> str:
    """That GPU's load and memory, or else the CPU's and the RAM's."""
    if gpu_uuid and _gpu_count():
        try:
            handle = pynvml.nvmlDeviceGetHandleByUUID(gpu_uuid)
            memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
            load = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu
        except pynvml.NVMLError:
            return "GPU load unknown"
        return f"GPU {load}%  {memory.used / GIB:.1f}/{memory.total / GIB:.0f} GiB"
    ram = psutil.virtual_memory()
    used = (ram.total - ram.available) / GIB
    return f"CPU {psutil.cpu_percent():.0f}%  RAM {used:.1f}/{ram.total / GIB:.0f} GiB"
