"""A run's weights, optimiser state and position, as one safetensors file.

Frozen pre-trained tensors are left out. The file holds their fingerprints instead, and loading
takes them from the backbone's starting weights.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format
from fscil_tui.training.model import Model, tensor_fingerprint

State = Mapping[str, Tensor]  # tensors by their names in the file
Warn = Callable[[str], None]


def weights_of(model: Model) -> dict[str, Tensor]:
    return model.state_dict(prefix="model.")


def save_checkpoint(path: Path, state: State, position: int, model: Model | None = None) -> None:
    """Write `state`, without those of the model's frozen tensors that are still as they began."""
    metadata, frozen = {"format": str(FORMAT), "step": str(position)}, {}
    if model:
        for name, tensor in state.items():
            fingerprint = model.frozen.get(_name_in_backbone(name))
            if fingerprint and fingerprint == tensor_fingerprint(tensor):
                frozen[name] = fingerprint
        if frozen:
            metadata |= {"frozen": json.dumps(frozen), "frozen_from": model.recipe.backbone.title}
    tensors = {name: t.cpu().contiguous() for name, t in state.items() if name not in frozen}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def load_checkpoint(path: Path, model: Model, state: State, warn: Warn = lambda text: None) -> int:
    """Fill the live tensors of `state` from the file, and return the number of steps taken."""
    saved, position = read_checkpoint(path)
    fill(state, saved | frozen_tensors(path, model), model, path, warn)
    return position


@torch.no_grad()
def fill(state: State, saved: State, model: Model, source: object, warn: Warn) -> None:
    """Copy `saved` into `state`. A buffer that it lacks keeps its starting value."""
    buffers = {f"model.{name}" for name, _ in model.named_buffers()}
    gained = [name for name in state if name in buffers and name not in saved]
    for name in (name for name in state if name not in gained):
        if name not in saved or saved[name].shape != state[name].shape:
            raise InputError(
                f"{source} is whole, but has no {name} of shape {list(state[name].shape)}: the "
                "model's code or its recipe has changed since. Go on with the version that began "
                "the run, or start a new run"
            )
        state[name].copy_(saved[name])
    if gained:
        warn(f"the checkpoint has no {', '.join(gained)}, which keeps its starting value")


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], int]:
    """The tensors that the file itself holds, and its position."""
    with _reading(path) as file:
        check_format(int(file.metadata()["format"]), path)
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return tensors, int(file.metadata()["step"])


def frozen_tensors(path: Path, model: Model) -> dict[str, Tensor]:
    """The tensors that the file leaves out. The model's later checkpoints leave them out too."""
    with _reading(path) as file:
        metadata = file.metadata() or {}
        omitted: dict[str, str] = json.loads(metadata.get("frozen", "{}"))
    wanted = {_name_in_backbone(name): fingerprint for name, fingerprint in omitted.items()}

    def has_them(weights: State) -> bool:
        return all(n in weights and tensor_fingerprint(weights[n]) == wanted[n] for n in wanted)

    if not has_them(weights := model.backbone.state_dict()):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(model.recipe.seed)  # as when the run built it
            weights = model.recipe.backbone.build()[0].state_dict()
        if not has_them(weights):
            raise InputError(
                f"{path} leaves out the frozen weights of {metadata.get('frozen_from')}, and the "
                "recipe's backbone now starts from others; restore those that the run began with"
            )
    model.frozen |= wanted
    return {name: weights[_name_in_backbone(name)] for name in omitted}


def _name_in_backbone(name: str) -> str:
    """For a tensor of the backbone, or of a head's copy of it. Empty for any other."""
    return name.partition(".backbone.")[2]


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="pt") as file:
            yield file
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Any results and features are unharmed. If the run has "
            "none, delete this file and resume to train from the start"
        ) from None
