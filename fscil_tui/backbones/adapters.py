"""Merging peft's adapters into the weights that they tune, and refusing unused tensors."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor, nn

from fscil_tui.errors import InputError
from fscil_tui.wording import first_few

CONFIG, TENSORS = "adapter_config.json", "adapter_model.safetensors"

_LORA_A = re.compile(r"(.*)\.lora_A(\.\w+)?\.weight")
_PEFT_WRAPPERS = re.compile(r"^base_model\.model\.|(?<=\.)(base_layer|modules_to_save\.\w+)\.")


@contextmanager
def needing_peft(subject: str) -> Iterator[None]:
    """Raise InputError if peft is missing, or clashes with another installed library."""
    if find_spec("peft") is None:
        raise InputError(f"{subject} needs peft; install it with: pip install peft")
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{subject} needs peft, which does not work here ({error}); run: pip install -U peft"
        ) from None


def has_adapter(folder: Path) -> bool:
    return any(folder.glob("adapter_model.*"))


def adapter_config(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / CONFIG).read_bytes())) if (folder / CONFIG).exists() else {}


def check_complete(folder: Path) -> None:
    if not ((folder / TENSORS).exists() and (folder / CONFIG).exists()):
        raise InputError(f"{folder} holds an adapter, which needs both {CONFIG} and {TENSORS}")


def merged(model: nn.Module, folder: Path) -> Any:
    """Return the model with the adapter that peft saved in `folder` merged into its weights."""
    check_complete(folder)
    with needing_peft(f"the adapter in {folder}"):
        import peft

        tuned = peft.PeftModel.from_pretrained(model, folder)
    with safe_open(folder / TENSORS, "pt") as file:
        saved = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    # By their values, because peft renames some tensors as it loads them.
    loaded = list(peft.get_peft_model_state_dict(tuned).values())
    unused = [name for name, own in saved.items() if not any(map(own.equal, loaded))]
    if unused or len(loaded) != len(saved):
        raise InputError(
            f"the adapter in {folder} does not fit its base model: {len(saved)} tensors are saved "
            f"and {len(loaded)} wanted" + (f", and {first_few(unused)} unused" if unused else "")
        )
    if not hasattr(tuned.base_model, "merge_and_unload"):
        raise InputError(f"the adapter in {folder} is of a kind that cannot be merged")
    return tuned.merge_and_unload()


def without_lora(
    tensors: dict[str, Tensor], folder: Path, alpha: float | None
) -> dict[str, Tensor]:
    """Merge the LoRAs in a peft model's state dict: W + (alpha / r) B A."""
    pairs = [found for found in map(_LORA_A.fullmatch, tensors) if found]
    if not any(f"{found[1]}.base_layer.weight" in tensors for found in pairs):
        return tensors
    config, tensors = adapter_config(folder), dict(tensors)
    if config.get("use_rslora") or config.get("alpha_pattern") or config.get("fan_in_fan_out"):
        raise InputError(
            f"{folder / CONFIG} is no plain LoRA; save the model with merge_and_unload()"
        )
    if (alpha := alpha or config.get("lora_alpha")) is None:
        raise InputError(
            "these weights hold an unmerged LoRA, and do not say how strongly it counts. Set "
            f"backbone.lora_alpha, or put its {CONFIG} beside them"
        )
    for found in pairs:
        down, up = tensors.pop(found[0]), tensors.pop(found[0].replace("lora_A", "lora_B"))
        weight = tensors[name := f"{found[1]}.base_layer.weight"].float()
        change = up.float().flatten(1) @ down.float().flatten(1)
        tensors[name] = weight + alpha / len(down) * change.view_as(weight)
    kept = {name: each for name, each in tensors.items() if ".original_module." not in name}
    return {_PEFT_WRAPPERS.sub("", name): each for name, each in kept.items()}
