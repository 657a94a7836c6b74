"""Weight files as people save them. Only tensors are read, so a file cannot run code."""

import argparse
import pickle
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from fscil_tui.errors import InputError

WRAPPERS = ("params", "model_state_dict", "state_dict", "model")
# What DataParallel, torch.compile and Lightning put before every name.
_CONTAINERS = re.compile(r"(?<![^.])(?:module|_orig_mod)\.|^model\.")
_BACKBONE_PREFIXES = ("backbone.", "encoder.", "encoder_q.", "")
_BOOKKEEPING = re.compile(r"^momentum\.|^augmenter\.|num_batches_tracked$")
_NAMED_AT_MOST = 8


class WeightFile:
    """The named tensors of a weight file, and which of them a model has taken."""

    def __init__(self, content: Any, source: str) -> None:
        self.source = source
        tensors = {
            _CONTAINERS.sub("", str(name)): tensor
            for name, tensor in _unwrapped(content).items()
            if isinstance(tensor, Tensor)
        }
        self.tensors = {name: t for name, t in tensors.items() if not _BOOKKEEPING.search(name)}
        if not self.tensors:
            raise InputError(f"{source} holds no named tensors; save the model's state_dict()")
        self._taken: set[str] = set()

    @classmethod
    def read(cls, path: Path) -> "WeightFile":
        try:
            if path.suffix.lower() == ".safetensors":
                return cls(load_file(path), str(path))
            with torch.serialization.safe_globals(_plain_values()):
                return cls(torch.load(path, map_location="cpu", weights_only=True), str(path))
        except pickle.UnpicklingError:
            cause = "it holds more than tensors, or is no weight file; save a state_dict() instead"
        except (OSError, RuntimeError, EOFError, LookupError, ValueError, SafetensorError) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0].partition(". ")[0]
        raise InputError(f"cannot load {path} ({cause})")

    def fill(
        self, own: Tensor, name: str, convert: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        """Copy the file's tensor `name` into `own`."""
        if name not in self.tensors:
            raise InputError(f"{self.source} has no {name} of shape {list(own.shape)}")
        found = self.tensors[name]
        if convert and found.dim() == own.dim():
            found = convert(found)
        if found.shape != own.shape:
            raise InputError(
                f"{self.source}: {name} has the shape {list(found.shape)}, and the recipe's model "
                f"needs {list(own.shape)}"
            )
        if not torch.isfinite(found).all():
            raise InputError(f"{self.source}: {name} holds NaN or infinity")
        with torch.no_grad():
            own.copy_(found)
        self._taken.add(name)

    def fill_backbone(self, backbone: nn.Module) -> None:
        """Under our names or torchvision's, behind whichever usual prefix finds the most."""
        state = {n: t for n, t in backbone.state_dict().items() if not _BOOKKEEPING.search(n)}
        namings = [
            [prefix + rename(name) for name in state]
            for rename in (_torchvision_name, str)
            for prefix in _BACKBONE_PREFIXES[::-1]
        ]
        names = max(namings, key=lambda names: len(self.tensors.keys() & names))
        for name, own in zip(names, state.values(), strict=True):
            self.fill(own, name)
        stages = tuple({found[0] for name in names if (found := re.match(r".*layer\d\.", name))})
        if deeper := [name for name in self.unused() if name.startswith(stages)]:
            raise InputError(
                f"{self.source} is of a deeper network than the recipe's: it also has {deeper[0]}"
            )

    def unused(self) -> list[str]:
        return [name for name in self.tensors if name not in self._taken]

    def unused_words(self) -> str:
        """A sentence that names what was left, grouped by module; empty if nothing was."""
        unused = self.unused()
        counts = Counter(name.partition(".")[0] for name in unused)
        groups = {}
        for name in unused:
            module = name.partition(".")[0]
            groups[module] = name if counts[module] == 1 else f"{module}.* ({counts[module]})"
        words = list(groups.values())
        if len(words) > _NAMED_AT_MOST:
            words[_NAMED_AT_MOST:] = [f"and {len(words) - _NAMED_AT_MOST} more"]
        return f"left unused in {Path(self.source).name}: {', '.join(words)}" if words else ""


def _unwrapped(content: Any) -> Mapping[Any, Any]:
    if not isinstance(content, Mapping):
        return {}
    for wrapper in WRAPPERS:
        inner = _unwrapped(content.get(wrapper))
        if any(isinstance(value, Tensor) for value in inner.values()):
            return inner
    return content


def _plain_values() -> list[Any]:
    """What training scripts save beside the weights: their arguments, and NumPy's numbers."""
    scalar = np.float64(0).__reduce__()[0]
    number_types = [type(np.dtype(code)) for code in ("f4", "f8", "i4", "i8")]
    in_numpy_1 = (scalar, "numpy.core.multiarray.scalar")
    return [argparse.Namespace, np.dtype, scalar, in_numpy_1, *number_types]


def _torchvision_name(name: str) -> str:
    """For a tensor of our ResNet-20, whose published checkpoints name layers as torchvision."""
    if stem := re.fullmatch(r"stem\.([01])\.(.*)", name):
        return f"{('conv1', 'bn1')[int(stem[1])]}.{stem[2]}"
    if block := re.fullmatch(r"block(\d)\.(body\.[0134]|shortcut\.[01])\.(.*)", name):
        stage, place = divmod(int(block[1]) - 1, 3)
        layers = {"body.0": "conv1", "body.1": "bn1", "body.3": "conv2", "body.4": "bn2"}
        layer = layers.get(block[2], block[2].replace("shortcut", "downsample"))
        return f"layer{stage + 1}.{place}.{layer}.{block[3]}"
    return name
