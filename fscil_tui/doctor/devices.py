"""Checking each device by comparing a few training steps with the CPU's."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.doctor import Finding
from fscil_tui.errors import explained, first_and_last, whole_traceback
from fscil_tui.gpus import gpu_load, gpu_number
from fscil_tui.memory import gibibytes
from fscil_tui.recipe.loading import bundled_path, load_recipe
from fscil_tui.training import device
from fscil_tui.training.cuda.usability import WHEELS, gpu_problems
from fscil_tui.training.loop import Trainer
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import base_stages

SMALL = ("data.base_images=12", "train.batch_size=32")


def devices(gpus_of_driver: int, *, compile_it: bool) -> Iterator[Finding]:
    problems = gpu_problems()
    if gpus_of_driver and not problems:
        if torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
            hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
            text = f"torch sees no GPU (CUDA_VISIBLE_DEVICES is {hidden!r})"
            yield Finding("cuda", "note", text, "Unset that, or ask the scheduler for a GPU")
        else:
            hint = f"Install torch's and torchvision's CUDA wheels ({WHEELS})"
            yield Finding("cuda", "problem", "this torch was built without CUDA", hint)
    for index, problem in enumerate(problems):
        if problem:
            text, _, hint = problem.partition(". ")
            yield Finding(f"cuda:{index}", "problem", text, hint)
        else:
            yield _checked_gpu(index, compile_it)
    for name in device.other_devices():
        yield checked(name, compile_it=compile_it)


def checked(name: str, *, compile_it: bool) -> Finding:
    """Compare a device with the CPU, and report any error as a finding too."""
    try:
        return _compare_with_cpu(name, compile_it)
    except Exception as error:  # a broken device fails in many ways, and the others still count
        details: dict[str, object] = {"tracebacks": [whole_traceback(error)]}
        if isinstance(error, OSError):
            return Finding(name, "problem", f"not checked: {explained(error)}", details=details)
        if device.is_exhaustion(error):
            hint = "Try again when other jobs have left it"
            return Finding(name, "note", "not checked: its memory is full", hint, details)
        hint = "Send us the output of fscil doctor --json, which has the traceback"
        return Finding(name, "problem", first_and_last(error), hint, details)


def _checked_gpu(index: int, compile_it: bool) -> Finding:
    """Check a GPU, adding its identity and free memory to the finding."""
    uuid = device.gpu_uuid(index)
    load = gpu_load(uuid)  # before our own trial takes any
    found = checked(f"cuda:{index}", compile_it=compile_it)
    details = found.details | {
        "gpu_uuid": uuid,
        "capability": torch.cuda.get_device_capability(index),
        "cuda": torch.version.cuda,
        "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }
    left = "NVML does not tell its load, so --device auto and --queue see only this store's runs"
    if load:
        left = f"GPU {gpu_number(uuid)} in nvidia-smi, with {gibibytes(load.free)} free"
    return replace(found, text=f"{found.text}; {left}", details=details)


def _compare_with_cpu(name: str, compile_it: bool) -> Finding:
    reference = _trainer("cpu", "runtime.precision=fp32")
    trainer = _trainer(name, f"runtime.compile={compile_it}")
    facts = trainer.model.hardware.describe()
    title = f"{facts['device_name']}, {facts['precision']}"
    expected = reference.trials().expected(trainer.model.hardware.precision)
    if found := trainer.trials().disagreement(trainer.step, expected):
        hint = "Try runtime.precision=fp32 or another --device, and update torch"
        return Finding(name, "problem", f"{title}: differs from the CPU in fp32 {found}", hint)
    warnings: list[str] = []
    fast = trainer.accelerated(warnings.append)
    if warnings:
        hint = "Runs still work, but slower. Compiling needs a C++ compiler and Python's headers"
        text = f"{title}: {'; '.join(warnings)}"
        return Finding(name, "note", text, hint, {"tracebacks": fast.tracebacks})
    tried = ", ".join(["eager", *(form for form, used in fast.accelerations().items() if used)])
    hint = device.FP16_HINT.capitalize() if trainer.model.hardware.would_gain_from_fp16 else ""
    return Finding(name, "ok", f"{title}: agrees with the CPU in fp32 ({tried})", hint)


def _trainer(name: str, setting: str) -> Trainer:
    recipe = load_recipe(bundled_path("digits/clom"), [*SMALL, setting])
    benchmark = recipe.data.load(DataFolders(Path()))
    model = Model(recipe, DataFacts.of(benchmark), device.set_up(name, recipe.runtime))
    return Trainer(model, benchmark, base_stages(recipe, benchmark)[0])
