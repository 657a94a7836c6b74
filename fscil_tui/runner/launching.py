"""Creating runs, and starting their processes. Nothing here imports torch."""

import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.data.folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe, recipe_text
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.runner.device_queue import leave_line
from fscil_tui.store import liveness
from fscil_tui.store.records import LIVE, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Launch:
    recipe: str
    overrides: Sequence[str] = ()
    name: str | None = None
    device: str = "auto"
    data_folder: Path | None = None
    base_only: bool = False
    wait_turn: bool = False


def check_device_name(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise InputError(f"{device!r} is not a device; choose auto, cpu, mps, cuda or cuda:N")


def create_run(store: Store, launch: Launch) -> Run:
    recipe = load_recipe(launch.recipe, launch.overrides)
    checkpoint_path(recipe)  # refused before there is a run
    check_device_name(launch.device)
    info = RunInfo(
        created=time.time(),
        ordinal=len(store.names()),
        source=launch.recipe,
        overrides=list(launch.overrides),
        dataset=recipe.data.label,
        method=recipe.method.name,
        backbone=recipe.backbone.title,
        pretrained=recipe.backbone.pretrained,
        published_as=recipe.method.published_as,
        seed=recipe.seed,
        device=launch.device,
        data_folder=_checked_folder(store, launch.data_folder),
        base_only=launch.base_only,
        wait_turn=launch.wait_turn,
    )
    stem = f"{recipe.data.name}-{recipe.method.name}"
    return store.create(info, recipe_text(recipe), launch.name, stem)


def prepare_resume(
    store: Store, run: Run, device: str | None, data_folder: Path | None, wait_turn: bool
) -> None:
    """Check that the run can go on, and note where it should."""
    info, state = run.info(), run.status().state
    if state in LIVE:
        raise InputError(f"{run.name} is already {state}")
    check_device_name(device or info.device)
    info.device, info.wait_turn = device or info.device, wait_turn
    info.data_folder = _checked_folder(store, data_folder) or info.data_folder
    info.write(run.info_file)
    run.stop_file.unlink(missing_ok=True)


def detach(store: Store, run: Run) -> None:
    """Carry on in a process that outlives this one and its terminal."""
    with run.claimed():
        worker = start_process("runner.worker", [str(store.path), run.name], run.log_file)
        status = run.status()
        status.state, status.phase, status.message = "queued", "", ""
        status.owner = liveness.owner_of(worker.pid)
        status.write(run.status_file)


def start_process(module: str, words: list[str], log_file: Path) -> subprocess.Popen[bytes]:
    """In a session of its own, which neither Ctrl-C nor a closed terminal reaches."""
    with log_file.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"fscil_tui.{module}", *words],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def request_stop(store: Store, run: Run) -> None:
    if (state := run.status().state) not in LIVE:
        raise InputError(f"{run.name} is not running; its state is {state}")
    if not leave_line(store, run):
        run.stop_file.touch()


def _checked_folder(store: Store, folder: Path | None) -> str | None:
    DataFolders(store.data_folder, folder)
    return str(folder.resolve()) if folder else None
