"""Creating runs, and starting their processes. Nothing here imports torch."""

import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.plugins.copies import Names, Pinned, component_names, keep_plugins, require_plugins
from fscil_tui.recipe.departures import plugin_roles, published_as
from fscil_tui.recipe.identity import TRAINING_COMPONENTS
from fscil_tui.recipe.loading import load_recipe, recipe_text
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.store import lifecycle, liveness
from fscil_tui.store.records import RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Launch:
    """A request for a new run."""

    recipe: str
    overrides: Sequence[str] = ()
    name: str | None = None
    device: str = "auto"
    data_folder: Path | None = None
    base_only: bool = False
    wait_turn: bool = False
    planned: str | None = None  # the key of the identity that the run must have

    def images_folder(self) -> Path | None:
        """Return the folder where a resumed run should look for its images, which may move."""
        paths = load_recipe(self.recipe, self.overrides).data.paths().values()
        return next((path for path in paths if path.is_dir()), self.data_folder)


def check_device_name(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise InputError(f"{device!r} is not a device; choose auto, cpu, mps, cuda or cuda:N")


def create_run(store: Store, launch: Launch) -> Run:
    recipe = load_recipe(launch.recipe, launch.overrides)
    checkpoint_path(recipe)  # refuses a missing checkpoint before the run exists
    check_device_name(launch.device)
    on_images = isinstance(recipe.incremental, ImageClassifier)
    info = RunInfo(
        created=time.time(),
        ordinal=len(store.names()),
        source=launch.recipe,
        overrides=list(launch.overrides),
        setting=recipe.setting(),
        roles=plugin_roles(recipe),
        method=recipe.method.name,
        trains=recipe.method.trains,
        on_images=recipe.incremental.name if on_images else None,
        backbone=recipe.backbone.title,
        pretrained=recipe.backbone.pretrained,
        published_as=published_as(recipe),
        citations={
            section: text
            for section in TRAINING_COMPONENTS
            if (text := getattr(recipe, section).own_citation())
        },
        seed=recipe.seed,
        device=launch.device,
        data_folder=_checked_folder(store, launch.data_folder),
        base_only=launch.base_only,
        wait_turn=launch.wait_turn,
        planned=launch.planned,
    )
    stem = f"{recipe.data.name}-{(recipe.incremental if on_images else recipe.method).name}"
    run = lifecycle.create(store, info, recipe_text(recipe), launch.name, stem)
    keep_plugins(run, component_names(recipe.model_dump()))
    return run


def prepare_resume(
    store: Store, run: Run, device: str | None, data_folder: Path | None, wait_turn: bool
) -> None:
    """Check that the run can be resumed, and record the device and data folder to use."""
    info = run.info()
    lifecycle.check_resumable(run)
    check_device_name(device or info.device)
    info.device, info.wait_turn = device or info.device, wait_turn
    info.data_folder = _checked_folder(store, data_folder) or info.data_folder
    _resume_plugins(run)
    lifecycle.reopen(run, info)


def detach(store: Store, run: Run) -> None:
    """Execute the run in a background process."""
    with run.claimed():
        copies = keep_plugins(run, _components_of(run))
        pins = [Pinned.of(copy, run.plugins_folder).model_dump_json() for copy in copies]
        worker = start_process("runner.worker", [str(store.path), run.name, *pins], run.log_file)
        lifecycle.hand_over(run, liveness.owner_of(worker.pid))


def start_process(module: str, arguments: list[str], log_file: Path) -> subprocess.Popen[bytes]:
    """Start a module of this package in a process that outlives this one and its terminal."""
    with log_file.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"fscil_tui.{module}", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _resume_plugins(run: Run) -> None:
    """Require the plug-ins that the rest of the run needs, and keep copies of them."""
    names = _components_of(run)
    if not run.features_file.exists():
        require_plugins(run, names)
    elif not run.result_numbers():
        require_plugins(run, {"incremental": names.get("incremental", "")})
    keep_plugins(run, names)


def _components_of(run: Run) -> Names:
    return component_names(stored_layer(run.recipe_file).values)


def _checked_folder(store: Store, folder: Path | None) -> str | None:
    DataFolders(store.data_folder, folder)
    return str(folder.resolve()) if folder else None
