"""Choosing the device, and the precision and compiler that suit it."""

import ctypes
import os
import platform
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
from platformdirs import user_cache_dir

from fscil_tui.errors import InputError, RunError
from fscil_tui.gpus import Device, least_busy_first
from fscil_tui.recipe.schema import Recipe, Runtime
from fscil_tui.training.cuda.graphs import Capture, Wait, capture, mark_queue
from fscil_tui.training.cuda.usability import gpu_problems

_EXHAUSTED = re.compile(
    "out of memory|can't allocate memory|_ALLOC_FAILED|size calculation overflow"
)

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
FP16_HINT = (
    "this card has no bf16, so fp32 leaves its tensor cores idle; runtime.precision=fp16 uses them"
)
FIRST_WITH_TENSOR_CORES = (7, 0)


@dataclass(frozen=True)
class DeviceKind:
    is_present: Callable[[], bool]
    batch_pixels: int  # per batch of feature extraction; few on a CPU, to fit its cache
    fewest_images: int  # the smallest such batch, unless memory runs out
    layout: torch.memory_format = torch.channels_last
    capture: Capture | None = None  # records a step as a graph, if the device can
    mark_queue: Callable[[], Wait] | None = None  # marks the work queued on an asynchronous device


# Best first. On MPS, channels-last BatchNorm has wrong gradients (PyTorch issue 175189).
KINDS = {
    "cuda": DeviceKind(
        lambda: None in gpu_problems(), 1024 * 32 * 32, 128, capture=capture, mark_queue=mark_queue
    ),
    "mps": DeviceKind(
        lambda: torch.backends.mps.is_available(), 256 * 32 * 32, 32, torch.contiguous_format
    ),
    "cpu": DeviceKind(lambda: True, 64 * 32 * 32, 8),
}


@dataclass(frozen=True)
class Hardware:
    """The device that a run uses, and the precision of its backbone."""

    device: torch.device
    precision: Precision = "fp32"

    @property
    def kind(self) -> DeviceKind:
        return KINDS.get(self.device.type, KINDS["cuda"])  # `meta` stands for a GPU

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    @property
    def layout(self) -> torch.memory_format:
        return self.kind.layout

    @property
    def would_gain_from_fp16(self) -> bool:
        if self.device.type != "cuda" or self.precision != "fp32" or _has_bf16(self.device):
            return False
        return torch.cuda.get_device_capability(self.device) >= FIRST_WITH_TENSOR_CORES

    def suited_to(self, recipe: Recipe) -> "Hardware":
        """Return this hardware, in fp32 if the recipe needs that and its precision is `auto`."""
        # On a CPU, oneDNN's bf16 weight gradient of a strided convolution on 1 x 1 maps holds
        # uninitialised memory.
        tiny_maps = recipe.backbone.name == "resnet18" and recipe.transform.size <= 16
        # Given weights are to be checked, and fp32 gives the same accuracies on any machine.
        needs_fp32 = recipe.checkpoint or (tiny_maps and self.device.type == "cpu")
        if recipe.runtime.precision == "auto" and needs_fp32:
            return replace(self, precision="fp32")
        return self

    def describe(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "device": str(self.device),
            "device_name": _processor_name(),
            "precision": self.precision,
            "threads": torch.get_num_threads(),
        }
        if self.device.type == "cuda":
            name = torch.cuda.get_device_properties(self.device).name
            facts |= {"device_name": name, "gpu_uuid": gpu_uuid(self.device.index)}
        return facts


def gpu_uuid(index: int) -> str:
    """Return the UUID of the card that this process calls cuda:`index`, as NVML spells it."""
    return f"GPU-{torch.cuda.get_device_properties(index).uuid}"


def best_device(request: str) -> str:
    """Name the least busy device that satisfies `request`, for work that does not wait."""
    return least_busy_first(candidate_devices(request))[0].name


def candidate_devices(request: str) -> list[Device]:
    problems = {} if request == "cpu" else dict(enumerate(gpu_problems()))
    gpus = {f"cuda:{index}": index for index, problem in problems.items() if problem is None}
    present = [*gpus, *other_devices()]
    if wanted := [name for name in gpus if request in ("auto", "cuda", name)]:
        return [Device(name, gpu_uuid(gpus[name])) for name in wanted]
    if request == "auto":
        return [Device(present[0])]
    if request in present:
        return [Device(request)]
    for index, problem in problems.items():
        if request in ("cuda", f"cuda:{index}"):
            raise InputError(f"cuda:{index} cannot be used: {problem}")
    raise InputError(f"device {request} is not available here; choose {' or '.join(present)}")


def other_devices() -> list[str]:
    """List the devices besides CUDA's, best first."""
    return [name for name, kind in KINDS.items() if name != "cuda" and kind.is_present()]


def unusable_gpus() -> list[str]:
    """Return a message for each GPU that `auto` passes over."""
    problems = enumerate(gpu_problems())
    return [f"cuda:{index} cannot be used: {problem}" for index, problem in problems if problem]


def set_up(name: str, runtime: Runtime) -> Hardware:
    """Set torch's global options for the device, and choose the precision."""
    device = torch.device(name)
    keep_compiled_code()
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.allow_tf32 = False  # or "fp32" convolutions keep only 10 bits
        # Timing the kernels finds faster ones, but not the same ones in every process.
        torch.backends.cudnn.benchmark = not runtime.deterministic
        # The steps before a capture are eager, but torch would advise against being capturable.
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
    if device.type == "cpu":
        _keep_freed_memory()
    elif runtime.deterministic != torch.are_deterministic_algorithms_enabled():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(runtime.deterministic)
    return Hardware(device, precision_on(device, runtime))


def precision_on(device: torch.device, runtime: Runtime) -> Precision:
    if runtime.precision == "auto":
        return "bf16" if _has_bf16(device) else "fp32"
    return runtime.precision


def keep_compiled_code() -> None:
    """Point torch's compiler at the user's cache folder, if that can be written.

    torch's own place is a temporary folder, which a restart or the end of a job empties. It
    settles on one as soon as an optimiser is made, even where nothing is compiled.
    """
    with suppress(OSError, RuntimeError):  # the latter for a user without a home
        if (folder := Path(user_cache_dir("fscil-tui"))).is_absolute():
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder))


def is_exhaustion(error: Exception) -> bool:
    """Whether the error means out of memory. Torch often says so only in the message."""
    return isinstance(error, MemoryError) or bool(_EXHAUSTED.search(str(error)))


@contextmanager
def explaining_exhaustion(
    name: str, advice: str = "a smaller backbone or method"
) -> Iterator[None]:
    """Turn running out of memory into a `RunError`, whose `advice` names the keys to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_exhaustion(error):
            raise
        raise RunError(
            f"{name} ran out of memory. Free it and resume, or start again with {advice}"
        ) from None


def _has_bf16(device: torch.device) -> bool:
    """Whether the device has native bf16. Emulated bf16 is slower than fp32."""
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
