"""Choosing the device, and the precision and compiler that suit it."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from platformdirs import user_cache_dir

from fscil_tui.errors import InputError, RunError
from fscil_tui.recipe.schema import Recipe, Runtime
from fscil_tui.training.cuda.usability import gpu_problems

_EXHAUSTED = re.compile(
    "out of memory|can't allocate memory|_ALLOC_FAILED|size calculation overflow"
)


@dataclass(frozen=True)
class Hardware:
    """The device that a run uses, and whether its backbone runs in bf16."""

    device: torch.device
    bf16: bool

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    @property
    def layout(self) -> torch.memory_format:
        # On MPS, channels-last BatchNorm has wrong gradients or crashes (PyTorch issue 175189).
        return torch.contiguous_format if self.device.type == "mps" else torch.channels_last

    def suited_to(self, recipe: Recipe) -> "Hardware":
        """With what `runtime.precision: auto` means for this recipe."""
        # On a CPU, oneDNN's bf16 weight gradient of a strided convolution on 1 x 1 maps holds
        # uninitialised memory.
        tiny_maps = recipe.backbone.name == "resnet18" and recipe.transform.size <= 16
        # Given weights are to be checked, and fp32 gives the same accuracies on any machine.
        needs_fp32 = recipe.checkpoint or (tiny_maps and self.device.type == "cpu")
        if recipe.runtime.precision == "auto" and needs_fp32:
            return replace(self, bf16=False)
        return self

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
    """The usable devices that would satisfy `request`, best first."""
    problems = {} if request == "cpu" else dict(enumerate(gpu_problems()))
    gpus = [f"cuda:{index}" for index, problem in problems.items() if problem is None]
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if request in ("auto", "cuda") and gpus:
        return gpus
    if request == "auto":
        return present[:1]
    if request in present:
        return [request]
    for index, problem in problems.items():
        if request in ("cuda", f"cuda:{index}"):
            raise InputError(f"cuda:{index} cannot be used: {problem}")
    raise InputError(f"device {request} is not available here; choose {' or '.join(present)}")


def unusable_gpus() -> list[str]:
    """A sentence for each GPU that `auto` passes over."""
    problems = enumerate(gpu_problems())
    return [f"cuda:{index} cannot be used: {problem}" for index, problem in problems if problem]


def set_up(name: str, runtime: Runtime) -> Hardware:
    device = torch.device(name)
    # torch's own place is a temporary folder, which a restart or the end of a job empties.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", user_cache_dir("fscil-tui"))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.allow_tf32 = False  # or "fp32" convolutions keep only 10 bits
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
def explaining_exhaustion(
    name: str, advice: str = "a smaller backbone or method"
) -> Iterator[None]:
    """`advice` names the keys to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only torch's own GPU allocator has an error class for this.
        if not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        raise RunError(
            f"{name} ran out of memory. Free it and resume, or start again with {advice}"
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
