"""A run's weights, optimiser state and position, as one safetensors file."""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format
from fscil_tui.training.model import Model

State = Mapping[str, Tensor]  # live tensors, by their names in the file


def weights_of(model: Model) -> dict[str, Tensor]:
    return model.state_dict(prefix="model.")


def save_checkpoint(path: Path, state: State, position: int) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"format": str(FORMAT), "step": str(position)}))


@torch.no_grad()
def load_checkpoint(
    path: Path, model: Model, state: State, warn: Callable[[str], None] = lambda text: None
) -> int:
    """Fill `state`, and return the number of steps taken.

    A buffer that the method has gained since then keeps its starting value.
    """
    saved, position = read_checkpoint(path)
    buffers = {f"model.{name}" for name, _ in model.named_buffers()}
    gained = [name for name in state if name in buffers and name not in saved]
    for name in (name for name in state if name not in gained):
        if name not in saved or saved[name].shape != state[name].shape:
            raise InputError(
                f"{path} is whole, but has no {name} of shape {list(state[name].shape)}: the "
                "model's code or its recipe has changed since. Go on with the version that began "
                "the run, or start a new run"
            )
        state[name].copy_(saved[name])
    if gained:
        warn(f"the checkpoint has no {', '.join(gained)}, which keeps its starting value")
    return position


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], int]:
    try:
        with safe_open(path, framework="pt") as file:
            check_format(int(file.metadata()["format"]), path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return tensors, int(file.metadata()["step"])
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Any results and features are unharmed. If the run has "
            "none, delete this file and resume to train from the start"
        ) from None
