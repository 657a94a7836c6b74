"""Timing a recipe in a child process."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic import BaseModel

from fscil_tui.errors import InputError, RunError

MEMORY_POLL_SECONDS = 0.1


class Trial(BaseModel):
    recipe: str
    overrides: list[str]
    device: str
    seconds: float
    store_data: Path
    user_data: Path | None
    plain: bool
    started: float = 0.0


class Timing(BaseModel):
    """What a trial measured, in seconds. The plain loop times training alone."""

    start_up: float
    images_per_second: float
    epoch: float
    augmentation: float | None = None  # the part of an epoch's time that goes to it
    features: float | None = None
    sessions: float | None = None
    peak_ram_bytes: int = 0
    peak_gpu_bytes: int | None = None
    hardware: dict[str, Any] = {}


def time_trial(trial: Trial) -> Timing:
    """Run a trial in its own process, so that it inherits no other trial's settings or memory."""
    trial_json = trial.model_copy(update={"started": time.time()}).model_dump_json()
    command, peak = [sys.executable, "-P", "-m", f"{__package__}.timing", trial_json], 0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while True:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=MEMORY_POLL_SECONDS)
                break
    if process.returncode:
        failure = InputError if process.returncode == 2 else RunError
        raise failure(output.strip() or "the timing process crashed")
    timing = Timing.model_validate_json(output.splitlines()[-1])
    timing.peak_ram_bytes = peak
    return timing
