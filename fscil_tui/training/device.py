"""Choosing the device, and the precision and compiler that suit it."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from platformdirs import user_cache_dir

from fscil_tui.errors import InputError, RunError
from fscil_tui.recipe.schema import Runtime

_EXHAUSTED = re.compile("out of memory|can't allocate memory|_ALLOC_FAILED")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    def side_stream(self) -> torch.Stream:
        stream: torch.Stream = torch.get_device_module(self.device).Stream()
        return stream

    def autocast(self) -> torch.autocast:
        # Cached casts would be frozen into a CUDA graph.
        return torch.autocast(self.device.type, torch.bfloat16, self.bf16, cache_enabled=False)

    def describe(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "device": str(self.device),
            "device_name": _processor_name(),
            "precision": "bf16" if self.bf16 else "fp32",
            "threads": torch.get_num_threads(),
        }
        if self.device.type == "cuda":
            properties = torch.cuda.get_device_properties(self.device)
            facts |= {"device_name": properties.name, "gpu_uuid": f"GPU-{properties.uuid}"}
        return facts


def candidate_devices(request: str) -> list[str]:
    """The devices that would satisfy `request`, best first."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if request in ("auto", "cuda") and gpus:
        return gpus
    if request == "auto":
        return present[:1]
    if request not in present:
        raise InputError(f"device {request} is not available here; choose {' or '.join(present)}")
    return [request]


def set_up(name: str, runtime: Runtime) -> Hardware:
    device = torch.device(name)
    # torch's own place is a temporary folder, which a restart or the end of a job empties.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", user_cache_dir("fscil-tui"))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        # Timing the kernels finds faster ones, but not the same ones in every process.
        torch.backends.cudnn.benchmark = not runtime.deterministic
        if runtime.deterministic != torch.are_deterministic_algorithms_enabled():
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(runtime.deterministic)
    elif device.type == "cpu":
        _keep_freed_memory()
    bf16 = _has_bf16(device) if runtime.precision == "auto" else runtime.precision == "bf16"
    return Hardware(device, bf16)


@contextmanager
def explaining_exhaustion(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only torch's own GPU allocator has an error class for this.
        if not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        raise RunError(
            f"{name} ran out of memory. Free it and resume, or start again with a smaller "
            "train.batch_size (or, in a sweep, --per-gpu 1)"
        ) from None


def own_stream() -> torch.cuda.Stream:
    """For a run's main chain of kernels, which goes before the work on side streams."""
    return torch.cuda.Stream(priority=-1)  # type: ignore[no-untyped-call]


def _has_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32, so only native instructions count."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(re.search(r"\b(avx512|amx)_bf16\b", _cpu_info()))


def _cpu_info() -> str:
    return Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""


def _processor_name() -> str:
    named = re.search(r"model name\s*: (.+)", _cpu_info())
    return named[1] if named else platform.processor() or platform.machine()


def _keep_freed_memory() -> None:
    """Stop glibc from returning activations to the kernel, which re-faults them in every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(top_pad, 1 << 28)
        mallopt(mmap_threshold, 1 << 25)
