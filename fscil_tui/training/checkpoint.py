"""A run's weights, momenta and position, as one safetensors file."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format
from fscil_tui.training.step import Step


def save_checkpoint(path: Path, step: Step, position: int) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in step.state().items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"format": str(FORMAT), "step": str(position)}))


def load_checkpoint(path: Path, step: Step) -> int:
    """Restore the state, and return the number of steps it had taken."""
    try:
        with safe_open(path, framework="pt") as file:
            check_format(int(file.metadata()["format"]), path)
            tensors: dict[str, torch.Tensor] = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            position = int(file.metadata()["step"])
        step.restore(tensors)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Any results and features are unharmed. If the run has "
            "none, delete this file and resume to train from the start"
        ) from None
    return position
