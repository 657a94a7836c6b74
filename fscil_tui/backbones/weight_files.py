"""Reading other people's weight files. Only tensors are read, so a file cannot run code."""

import argparse
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from fscil_tui.errors import InputError
from fscil_tui.wording import first_few

# What DataParallel and torch.compile put into every name.
_CONTAINERS = re.compile(r"(?<![^.])(?:module|_orig_mod)\.")
_BOOKKEEPING = re.compile(
    r"^(momentum|optimi[sz]er\w*)\.|^trained_on$|(?<![^.])augmenter\.|num_batches_tracked$"
)
# The prefixes of a moving average, a teacher or a key encoder, which follow the trained network.
_EMA_COPY = re.compile(r"(?<![a-z])(ema|swa|avg|average|shadow|teacher|momentum|k|key)", re.I)
# What training puts on top of a network, and no feature passes through.
_HEAD = re.compile(
    r"(^|\.)(\w*(head|classifier)|head_dist|(?<!mlp\.)fc|decoder\w*|mask_token|projector|predictor"
    r"|logit_(scale|bias)|temperature|\w+_loss)(\.|$)"
)
_NAMED_AT_MOST = 8


def check_only_heads(unused: Iterable[str], source: object) -> None:
    """Refuse unused tensors other than a head's: they may be tuning, such as LoRA or prompts."""
    if others := sorted(name for name in unused if not _HEAD.search(name)):
        raise InputError(
            f"the network and {source} differ in {first_few(others)}, so its features would not be "
            "those of these weights. Merge what was tuned into the network, or write a plug-in. "
            "If no feature depends on them, save the file without them"
        )


class WeightFile:
    """The named tensors of a weight file, and which of them a model has taken.

    Tensors are found by the endings of their names, so any wrapper or prefix may come before.
    """

    def __init__(self, content: Any, source: str) -> None:
        self.source = source
        named = {_CONTAINERS.sub("", name): each for name, each in _flattened(content, "", set())}
        self.tensors = {name: t for name, t in named.items() if not _BOOKKEEPING.search(name)}
        if not self.tensors:
            raise InputError(f"{source} holds no named tensors; save the model's state_dict()")
        self._taken: set[str] = set()
        self._prefix = ""  # of the backbone's tensors
        self._other_prefixes: list[str] = []  # of further backbones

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
        """Copy the tensor `name` into `own`. Of several, take the one nearest to the backbone."""
        prefixes = self._prefixes_of(name)
        if not prefixes:
            raise InputError(f"{self.source} has no {name} of shape {list(own.shape)}")
        name = max(prefixes, key=self._nearness) + name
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

    @staticmethod
    def trained_first(prefixes: Iterable[str]) -> list[str]:
        """Sort prefixes of tensor names, shortest first and with EMA copies last."""
        return sorted(prefixes, key=lambda each: (bool(_EMA_COPY.search(each)), len(each), each))

    def fill_wholly(self, network: nn.Module) -> None:
        """Fill the network, and refuse leftover tensors unless they are a head's or a copy's."""
        self.fill_backbone(network)
        self.check_rest_are_heads()

    def check_rest_are_heads(self) -> None:
        copies = tuple(filter(None, self._other_prefixes))
        check_only_heads((n for n in self.unused() if not n.startswith(copies)), self.source)

    def fill_backbone(self, backbone: nn.Module) -> None:
        """Fill a backbone, under the naming scheme and the prefix that fit the most tensors."""
        state = {n: t for n, t in backbone.state_dict().items() if not _BOOKKEEPING.search(n)}
        fitting: Counter[tuple[str, Callable[[str], str]]] = Counter()
        namings: tuple[Callable[[str], str], ...] = (_torchvision_name, _unwrapped_name, str)
        for rename in namings:
            for name, own in state.items():
                for prefix in self._prefixes_of(rename(name)):
                    found = self.tensors[prefix + rename(name)]
                    fitting[prefix, rename] += found.shape == own.shape
        if not fitting:
            raise InputError(
                f"{self.source} holds no weights of the recipe's backbone, which has tensors such "
                f"as {next(iter(state))}. It holds {first_few(list(self.tensors), 5)}"
            )
        # Of equal sets, the trained one comes before a moving average or a teacher.
        self._prefix, rename = max(
            fitting, key=lambda e: (fitting[e], not _EMA_COPY.search(e[0]), -e[0].count("."))
        )
        whole = {prefix for (prefix, _), count in fitting.items() if count == len(state)}
        self._other_prefixes = sorted(whole - {self._prefix})
        names = [self._prefix + rename(name) for name in state]
        for name, own in zip(names, state.values(), strict=True):
            self.fill(own, name)
        stages = tuple({stage[0] for name in names if (stage := re.match(r".*layer\d\.", name))})
        if deeper := [name for name in self.unused() if name.startswith(stages)]:
            raise InputError(
                f"{self.source} is of a deeper network than the recipe's: it also has {deeper[0]}"
            )

    def unused(self) -> list[str]:
        return [name for name in self.tensors if name not in self._taken]

    def has(self, ending: str) -> bool:
        return bool(self._prefixes_of(ending))

    def unused_words(self) -> str:
        """Return a message that names the unused tensors by module, or an empty string."""
        file_name, others = Path(self.source).name, tuple(self._other_prefixes)
        unused = [name for name in self.unused() if not name.startswith(others)]
        wrapper = _common_prefix([self._prefix, *unused])
        modules = defaultdict(list)
        for name in (each.removeprefix(wrapper) for each in unused):
            modules[name.partition(".")[0]].append(name)
        names = [n[0] if len(n) == 1 else f"{m}.* ({len(n)})" for m, n in modules.items()]
        listed = first_few(names, _NAMED_AT_MOST)
        sentences = [f"left unused in {file_name}: {listed}"] if names else []
        if others:
            sentences.append(
                f"{file_name} holds more than one backbone: took {self._prefix}*, and left "
                f"{first_few([f'{prefix}*' for prefix in others])}. For another, save that alone"
            )
        return "; ".join(sentences)

    def _prefixes_of(self, ending: str) -> list[str]:
        found = (name for name in self.tensors if name == ending or name.endswith(f".{ending}"))
        return [name.removesuffix(ending) for name in found]

    def _nearness(self, prefix: str) -> tuple[bool, int, int]:
        """Rank a prefix: the empty one highest, then by what it shares with the one in use."""
        return not prefix, len(_common_prefix([prefix, self._prefix])), -len(prefix)


def _common_prefix(names: list[str]) -> str:
    levels = zip(*(name.split(".")[:-1] for name in names), strict=False)
    return "".join(f"{level[0]}." for level in takewhile(lambda e: len(set(e)) == 1, levels))


def _flattened(content: Any, prefix: str, seen: set[int]) -> Iterator[tuple[str, Tensor]]:
    """Yield the tensors at any depth of dictionaries and lists, with their dotted paths."""
    if isinstance(content, Mapping | list | tuple) and id(content) not in seen:
        seen.add(id(content))
        for key, value in content.items() if isinstance(content, Mapping) else enumerate(content):
            if isinstance(value, Tensor):
                yield f"{prefix}{key}", value
            else:
                yield from _flattened(value, f"{prefix}{key}.", seen)


def _plain_values() -> list[Any]:
    """List the safe types that scripts save beside weights: arguments, and NumPy's numbers."""
    scalar = np.float64(0).__reduce__()[0]
    number_types = [type(np.dtype(code)) for code in ("f4", "f8", "i4", "i8")]
    in_numpy_1 = (scalar, "numpy.core.multiarray.scalar")
    return [argparse.Namespace, np.dtype, scalar, in_numpy_1, *number_types]


def _unwrapped_name(name: str) -> str:
    """Return the library's own name for a tensor of a `Wrapper`."""
    return name.removeprefix("network.")


def _torchvision_name(name: str) -> str:
    """Give a tensor of our ResNet-20 the torchvision-style name of published checkpoints."""
    if stem := re.fullmatch(r"stem\.([01])\.(.*)", name):
        return f"{('conv1', 'bn1')[int(stem[1])]}.{stem[2]}"
    if block := re.fullmatch(r"block(\d)\.(body\.[0134]|shortcut\.[01])\.(.*)", name):
        stage, place = divmod(int(block[1]) - 1, 3)
        layers = {"body.0": "conv1", "body.1": "bn1", "body.3": "conv2", "body.4": "bn2"}
        layer = layers.get(block[2], block[2].replace("shortcut", "downsample"))
        return f"layer{stage + 1}.{place}.{layer}.{block[3]}"
    return name
