"""A run's weights, optimiser state and position, as one safetensors file.

Frozen pre-trained tensors are left out. The file holds their fingerprints instead, and loading
takes them from the backbone's starting weights.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fscil_tui.backbones.wrapper import Wrapper
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.recipe.reference_weights import TRAINED_ON
from fscil_tui.store import FORMAT, check_format
from fscil_tui.training.model import Model, tensor_fingerprint

State = Mapping[str, Tensor]  # tensors by their names in the file
Warn = Callable[[str], None]

SCALING = ("model.augmenter.mean", "model.augmenter.deviation")


def weights_of(model: Model) -> dict[str, Tensor]:
    return model.state_dict(prefix="model.")


@dataclass(frozen=True)
class TrainingRecord:
    """What one of our checkpoints says of its training. Old files may record only the scaling."""

    scaling: tuple[Tensor, Tensor]  # the pixels' mean and standard deviation, from 0 to 255
    after_sessions: bool  # whether it has also learned novel classes
    finished: bool
    last_relu: bool
    trained_on: Ints | None  # the pixel digests of its training images
    classes: list[str] | None  # the names of its base classes, in the order of their labels

    @classmethod
    def read(cls, path: Path) -> "TrainingRecord | None":
        """Read the record, or return None if the file is not a checkpoint of ours."""
        if path.suffix.lower() != ".safetensors" or not path.is_file():
            return None
        with _open_checkpoint(path) as file:
            names, metadata = set(file.keys()), file.metadata() or {}
            if not names >= set(SCALING):
                return None
            return cls(
                scaling=(file.get_tensor(SCALING[0]), file.get_tensor(SCALING[1])),
                after_sessions="is_exemplar" in names,
                finished=metadata.get("finished") != "false",
                last_relu=metadata.get("last_relu") != "false",
                trained_on=file.get_tensor(TRAINED_ON).numpy() if TRAINED_ON in names else None,
                classes=json.loads(metadata.get("classes", "null")),
            )


def save_checkpoint(
    path: Path, state: State, position: int, model: Model | None = None, *, finished: bool = True
) -> None:
    """Write `state`, without the model's frozen tensors that are unchanged."""
    metadata, frozen = {"format": str(FORMAT), "step": str(position)}, {}
    metadata["finished"] = json.dumps(finished)
    if model:
        has_relu = getattr(model.recipe.backbone, "last_relu", None) is not False
        metadata["last_relu"] = json.dumps(has_relu)
        metadata["classes"] = json.dumps(model.task.class_names)
        if model.trained_on is not None:
            state = {**state, TRAINED_ON: torch.tensor(model.trained_on)}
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
    if model.trained_on is None and TRAINED_ON in saved:
        model.trained_on = saved[TRAINED_ON].numpy()
    fill(state, saved | frozen_tensors(path, model), model, path, warn)
    return position


@torch.no_grad()
def fill(state: State, saved: State, model: Model, source: object, warn: Warn) -> None:
    """Copy `saved` into `state`. A buffer that `saved` lacks keeps its starting value."""
    saved = _under_todays_names(saved, state, model)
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
    """Return the file's tensors, which omit the frozen ones, and its position."""
    with _open_checkpoint(path) as file:
        check_format(int(file.metadata()["format"]), path)
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return tensors, int(file.metadata()["step"])


def frozen_tensors(path: Path, model: Model) -> dict[str, Tensor]:
    """Recover the frozen tensors that the file leaves out, and mark them in `model.frozen`."""
    with _open_checkpoint(path) as file:
        metadata = file.metadata() or {}
        omitted: dict[str, str] = json.loads(metadata.get("frozen", "{}"))
    if not omitted:
        return {}

    def by_fingerprint(backbone: torch.nn.Module) -> dict[str, Tensor]:
        return {tensor_fingerprint(each): each for each in backbone.state_dict().values()}

    if not (known := by_fingerprint(model.backbone)).keys() >= set(omitted.values()):
        known = by_fingerprint(model.starting_backbone())
        if not known.keys() >= set(omitted.values()):
            raise InputError(
                f"{path} leaves out the frozen weights of {metadata.get('frozen_from')}, and the "
                "recipe's backbone now starts from others; restore those that the run began with"
            )
    model.frozen |= {_name_in_backbone(name): each for name, each in omitted.items()}
    return {name: known[each] for name, each in omitted.items()}


def _under_todays_names(saved: State, state: State, model: Model) -> State:
    """Rename saved tensors whose library has renamed its modules, by that library's own list."""
    wrapper = next((each for each in model.backbone.modules() if isinstance(each, Wrapper)), None)

    def todays(name: str) -> str:  # momenta and a teacher's copies follow their tensors
        start, network, own = name.partition(".network.")
        return start + network + wrapper.todays_name(own) if wrapper and own else name

    return {name if name in state else todays(name): tensor for name, tensor in saved.items()}


def _name_in_backbone(name: str) -> str:
    """Return a tensor's name within the backbone or a head's copy of it, or else ""."""
    return name.partition(".backbone.")[2]


@contextmanager
def _open_checkpoint(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="pt") as file:
            yield file
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Any results and features are unharmed. If the run has "
            "none, delete this file and resume to train from the start"
        ) from None
