"""The recipe keys of pre-trained backbones from timm and Hugging Face Transformers."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PrivateAttr, model_validator

from fscil_tui.backbones.interface import Backbone, Colour
from fscil_tui.backbones.offline import download_hint
from fscil_tui.backbones.tuning import Tuning
from fscil_tui.components import BudgetKey, MethodKey, When
from fscil_tui.errors import InputError

if TYPE_CHECKING:
    from torch import nn

_OWN_WEIGHTS = When("where {}weights is a path", lambda backbone, _: backbone.is_local)


class HubBackbone(Backbone):
    """A pre-trained model that another library loads, by its name or from a folder."""

    example: ClassVar[str]

    weights: BudgetKey[str] = Field(
        min_length=1,
        description="The model's name; or, starting with ., / or ~, a folder that holds it or its "
        "peft adapter, or a weight file.",
    )
    architecture: Annotated[BudgetKey[str | None], _OWN_WEIGHTS] = Field(
        default=None,
        description="The model, by name or folder, whose network and colours a weight file has, or "
        "that an adapter tunes.",
    )
    lora_alpha: Annotated[MethodKey[PositiveFloat | None], _OWN_WEIGHTS] = Field(
        default=None, description="For an unmerged LoRA that has no adapter_config.json beside it."
    )
    tuning: MethodKey[Tuning] = Field(
        default=Tuning(), description="Freeze a ViT, and train LoRA, adapters or prompts in it."
    )

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        """Whether a value is a path, and not a hub's name such as owner/model."""
        start = r"[.~/]|[A-Za-z]:/|.*\\"
        return key in ("weights", "architecture") and bool(re.match(start, value))

    @property
    def pretrained(self) -> bool:
        return True

    @property
    def title(self) -> str:
        return Path(self.weights).name

    @property
    def is_local(self) -> bool:
        return Path(self.weights).is_absolute()

    @property
    def is_tuned(self) -> bool:
        return self.tuning.name is not None

    def with_tuning(self, network: "nn.Module") -> "nn.Module":
        if not self.is_tuned:
            return network
        from fscil_tui.backbones.tuned_layers import tuned

        return tuned(network, self.tuning)

    def _check_files(self, path: Path) -> None:
        if path.is_file() and not self.architecture:
            raise InputError(
                f"backbone.weights: {path} is one file, which does not say what network it is for. "
                f"Name that, as in backbone.architecture={self.example}"
            )
        if not (path.is_file() or any(path.glob("*config.json"))):
            raise InputError(
                f"backbone.weights: {path} is neither a weight file, nor a folder with a "
                "config.json or an adapter_config.json"
            )

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Guard the loading of weights: keep the random state, and explain any failure."""
        if find_spec(self.library) is None:
            raise InputError(
                f"{self.weights} needs {self.library}; install it with: pip install {self.library}"
            )
        if self.is_local:
            self._check_files(Path(self.weights))
        import torch

        try:
            with torch.random.fork_rng(devices=[]):  # both libraries draw numbers as they build
                yield
        except InputError:
            raise
        except Exception as error:  # the hub, the configuration and the weights each have their own
            cause = f"{error}\n".splitlines()[0].rstrip(".") or type(error).__name__
            hint = download_hint(error) or (
                f"backbone.name={self.library} takes one of that library's image models, such as "
                f"{self.example}, or a folder such as ./my-model. Models that bring their own code "
                "are not run"
            )
            raise InputError(
                f"backbone.weights: cannot load {self.weights} ({cause}). {hint}"
            ) from None


class Timm(HubBackbone):
    """A timm model. Its feature is what its classifier reads."""

    library: ClassVar[str] = "timm"
    example: ClassVar[str] = "resnet18.a1_in1k"

    _loads_weights: bool = PrivateAttr(default=True)

    def for_inference(self, resolved_weights: str | None) -> Backbone:
        if self.is_local:
            return self
        tagged = self.model_copy(update={"weights": resolved_weights or self.weights})
        if type(self) is Timm and tagged._source.startswith("resnet18."):
            return _TimmResNet18(name=self.name, weights=tagged._source)
        return tagged

    def without_starting_weights(self) -> Self:
        copy = self.model_copy()
        copy._loads_weights &= self.is_tuned  # a tuned model's checkpoint lacks the frozen ones
        return copy

    def without_any_weights(self) -> Self:
        copy = self.model_copy()
        copy._loads_weights = False
        return copy

    def normalisation(self) -> tuple[Colour, Colour]:
        with self.loading():
            from fscil_tui.backbones.from_timm import timm_colours

            return timm_colours(self._source)

    def resolved_weights(self) -> str | None:
        with self.loading():
            from fscil_tui.backbones.from_timm import tagged_name

            return tagged_name(self._source)

    def build(self) -> tuple["nn.Module", int]:
        with self.loading():
            from fscil_tui.backbones.adapters import has_adapter
            from fscil_tui.backbones.from_timm import TimmFeatures

            path = Path(self.weights)
            own = path if self.is_local and (path.is_file() or has_adapter(path)) else None
            network = TimmFeatures(
                self._source, pretrained=self._loads_weights, own=own, alpha=self.lora_alpha
            )
            return network, network.dimension

    @property
    def _source(self) -> str:
        name = (self.is_local and self.architecture) or self.weights
        if Path(name).is_absolute():
            return f"local-dir:{name}"
        name = name.removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")
        return f"hf-hub:{name}" if "/" in name else name


class _TimmResNet18(Timm):
    """timm's plain ResNet-18, built from our own class because timm takes seconds to import."""

    def normalisation(self) -> tuple[Colour, Colour]:
        return (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

    def build(self) -> tuple["nn.Module", int]:
        from torch import nn

        from fscil_tui.backbones.resnet18 import ResNet18

        with self.loading():
            network = ResNet18(self.weights if self._loads_weights else None, frozen_stages=0)
        return nn.Sequential(OrderedDict(network=network)), 512


class Transformers(HubBackbone):
    """A Hugging Face Transformers model, with the library's own pooling and colour handling."""

    library: ClassVar[str] = "transformers"
    example: ClassVar[str] = "facebook/dinov2-small"

    projection: MethodKey[bool] = Field(
        default=False,
        description="For CLIP and its kin: take the embedding that is compared with text, and not "
        "the pooled output before its projection.",
    )
    text: MethodKey[str | None] = Field(
        default=None,
        description="For CLIP: also keep the text embedding of each class, with its name in place "
        "of the {} in this sentence.",
    )

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        if self.text is not None and "{}" not in self.text:
            raise ValueError('text needs {} in place of the name, as in "a photo of a {}."')
        if self.text is not None and not self.projection:
            raise ValueError("text is compared with projected embeddings; set projection=true")
        return self

    @property
    def has_text(self) -> bool:
        return self.text is not None

    def text_embeddings(self, names: list[str]) -> NDArray[np.float32]:
        with self.loading():
            from fscil_tui.backbones.text import text_embeddings

            texts = tuple(str(self.text).replace("{}", name) for name in names)
            return text_embeddings(self._source, texts)

    @property
    def title(self) -> str:
        return f"{super().title} (projected)" if self.projection else super().title

    def weight_files(self) -> list[Path]:
        with self.loading():
            from fscil_tui.backbones.from_transformers import weight_files

            return weight_files(self._source)

    def normalisation(self) -> tuple[Colour, Colour]:
        with self.loading():
            from fscil_tui.backbones.from_transformers import transformers_colours

            rule = transformers_colours(self._source)
            return rule.mean, rule.std

    def build(self) -> tuple["nn.Module", int]:
        with self.loading():
            from fscil_tui.backbones.from_transformers import TransformersFeatures

            network = TransformersFeatures(self._source, self.projection)
            return network, network.dimension

    @property
    def _source(self) -> str:
        from fscil_tui.backbones.model_folders import plain_source

        return plain_source(self.weights, self.architecture, self.lora_alpha)
