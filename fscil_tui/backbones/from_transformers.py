"""Loading Transformers models, from safetensors only and without running a repository's code."""

import inspect
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from packaging.version import Version
from torch import Tensor, nn

from fscil_tui.backbones.processors import RGB, ColourRule, colour_rule
from fscil_tui.backbones.weight_files import check_only_heads
from fscil_tui.backbones.wrapper import Wrapper

_library: Any = transformers  # its loaders carry no types
_library.logging.set_verbosity_error()
_library.logging.disable_progress_bar()

# Version 5 would fetch kernels from the hub on CUDA, and run them.
_WITHOUT_HUB_KERNELS = {"use_kernels": False} if Version(_library.__version__).major >= 5 else {}
_VISION = "vision_model."  # CLIP and its kin also read text


class TransformersFeatures(Wrapper):
    """A Transformers vision model, as a module from images to features.

    The feature is the first of these that the library has for the model:

    1. its pooled output, unless the pooler is absent or untrained, or it is a fine-tuned CLIP;
    2. what its image classifier reads, computed by that classifier's own code;
    3. its class token, or else the mean of its patches or maps.
    """

    def __init__(self, source: str, projection: bool = False) -> None:
        config = read_config(source)
        model, report = load_model(_model_class(config, projection), source, config)
        check_only_heads(unused_in(report, config), "these weights")
        missing = report.missing
        network = getattr(model, "vision_model", model)
        needed = {name for name in missing if network is model or name.startswith(_VISION)}
        # A classifier's checkpoint has no pooler, and Transformers makes up a random one.
        pooler = {name for name in needed if "pooler." in name}
        if absent := needed - pooler:
            raise ValueError(f"its weights lack {min(absent)}")
        size = getattr(network.config, "image_size", 224)
        self.usual_shape = (size, size) if isinstance(size, int) else tuple(size)
        super().__init__(network, self.usual_shape[-1])
        self.channels = transformers_colours(source).channels
        arguments = inspect.signature(network.forward).parameters
        self.interpolates = "interpolate_pos_encoding" in arguments
        names = (name for name, _ in network.named_parameters())
        self.has_class_token = any(n.endswith(("cls_token", "class_embedding")) for n in names)
        self.projection = _projection(model, missing) if projection else None
        # In a list, so that the network's tensors keep one name each.
        self._classifier: list[nn.Module] = []

        probe = torch.zeros(1, 3, *self.usual_shape)
        with torch.no_grad():
            pooled = network.eval()(pixel_values=probe).get("pooler_output")
            is_fine_tuned = network is not model and _saved_class(config, "ForImageClassification")
            is_random = bool(pooler) or _is_untrained(getattr(network, "pooler", None))
            self.uses_pooler = pooled is not None and not is_random and not is_fine_tuned
            if not self.uses_pooler:
                self._adopt_classifier(source, config)
            if not self.uses_pooler or projection:
                pooled = self.eval()(probe)
        self.dimension: int = pooled.numel()

    def pooled(self, images: Tensor) -> Tensor:
        inputs = self._inputs(images)
        features: Tensor
        if self._classifier:
            features = self._classifier[0](**inputs).logits
        elif self.uses_pooler:
            features = self.network(**inputs).pooler_output.flatten(1)
        else:
            features = self._pooled_states(self.network(**inputs).last_hidden_state)
        return self._projected(features)

    def todays_name(self, name: str) -> str:
        """Translate a saved tensor's name into the one that the installed transformers uses."""
        with suppress(ImportError):  # versions before 5 renamed nothing
            from transformers.conversion_mapping import get_model_conversion_mapping
            from transformers.core_model_loading import WeightRenaming, rename_source_key

            network: Any = self.network
            known = get_model_conversion_mapping(network)
            renamings = [each for each in known if isinstance(each, WeightRenaming)]
            name, _ = rename_source_key(name, renamings, [])
        return name

    def blocks_and_heads(self) -> tuple[nn.ModuleList, int]:
        vit: Any = self.network
        (blocks,) = (each for each in vit.modules() if isinstance(each, nn.ModuleList))
        return blocks, vit.config.num_attention_heads

    def tokens(self, images: Tensor) -> Tensor:
        vit: Any = self.network
        inputs = self._inputs(images)
        tokens: Tensor = vit.embeddings(inputs.pop("pixel_values"), **inputs)
        return vit.pre_layrnorm(tokens) if hasattr(vit, "pre_layrnorm") else tokens  # CLIP's name

    def feature_of(self, class_tokens: Tensor) -> Tensor:
        vit: Any = self.network
        norm = vit.post_layernorm if hasattr(vit, "post_layernorm") else vit.layernorm
        pooler = getattr(vit, "pooler", None) if self.uses_pooler else None
        return self._projected(pooler(norm(class_tokens)) if pooler else norm(class_tokens)[:, 0])

    def _projected(self, features: Tensor) -> Tensor:
        if self.projection is not None:
            features = self.projection(features)
        return features

    def _inputs(self, images: Tensor) -> dict[str, Any]:
        if self.channels != RGB:
            images = images[:, list(self.channels)]
        inputs: dict[str, Any] = {"pixel_values": images}
        if self.interpolates and images.shape[2:] != self.usual_shape:
            inputs["interpolate_pos_encoding"] = True
        return inputs

    def _pooled_states(self, states: Tensor) -> Tensor:
        if states.dim() == 4:
            return states.mean(dim=(2, 3))
        return states[:, 0] if self.has_class_token else states.mean(dim=1)

    def _adopt_classifier(self, source: str, config: Any) -> None:
        """Put our network into the library's image classifier, and remove its last layer."""
        classes = _library.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING.get(type(config), None)
        if classes is None:
            return
        plain = classes[0] if isinstance(classes, tuple) else classes  # the others are distilled
        model, (missing, *_) = load_model(plain, source, config, ignore_mismatched_sizes=True)
        layers = dict(model.named_children())
        body = next((name for name in layers if type(layers[name]) is type(self.network)), None)
        last = [name for name in layers if name.endswith(("classifier", "head"))]
        for name in missing:
            # A norm layer starts as a plain normalisation, and any other as random numbers.
            owner = model.get_submodule(name.rpartition(".")[0])
            if name.partition(".")[0] not in last and "Norm" not in type(owner).__name__:
                raise ValueError(f"its weights lack {name}")
        if body is None or not last:
            raise ValueError(f"it is unclear what the last layer of {plain.__name__} reads")
        # Keep our network if it has all the modules: stored runs have fingerprinted its tensors.
        if dict(layers[body].named_modules()).keys() - dict(self.network.named_modules()).keys():
            self.network = layers[body]
        setattr(model, body, self.network)
        for name in last:
            setattr(model, name, nn.Identity())
        between = {name: each for name, each in layers.items() if name not in (body, *last)}
        self.pooling = nn.ModuleDict(between)
        self._classifier.append(model)


def transformers_colours(source: str) -> ColourRule:
    return colour_rule(_library.AutoImageProcessor.from_pretrained(source, trust_remote_code=False))


def weight_files(source: str) -> list[Path]:
    """List a loaded model's safetensors, in its folder or the hub's cache."""
    config = _library.utils.cached_file(source, "config.json", local_files_only=True)
    return sorted(Path(config).parent.glob("*.safetensors"))


def read_config(source: str) -> Any:
    config = _library.AutoConfig.from_pretrained(source, trust_remote_code=False)
    if config.model_type == "timm_wrapper":
        raise ValueError("it is a timm model, so give backbone.name=timm")
    if getattr(config, "is_encoder_decoder", False):
        raise ValueError("it has a decoder, whose outputs are not one feature of the image")
    if getattr(config, "mask_ratio", 0):  # a masked autoencoder would hide patches
        config.mask_ratio = 0.0
    return config


def _model_class(config: Any, projection: bool) -> Any:
    """Choose the class to load. AutoModel would drop a lone vision tower's projection."""
    if projection and (name := _saved_class(config, "VisionModelWithProjection")):
        return getattr(_library, name)
    return _library.AutoModel


def _saved_class(config: Any, ending: str) -> str | None:
    return next((name for name in config.architectures or [] if name.endswith(ending)), None)


class Report(NamedTuple):
    """The tensors that a model's files lack, have besides, or have in another shape."""

    missing: list[str]
    unexpected: list[str]
    resized: list[str]


def saved_class(config: Any) -> Any:
    """Return the class that the model was saved as, or None."""
    return getattr(_library, _saved_class(config, "") or "none", None)


def unused_in(report: Report, config: Any) -> list[str]:
    """List the unexpected tensors, except those that the saving class has for its own task."""
    if not (report.unexpected and (kind := saved_class(config))):
        return report.unexpected
    with torch.device("meta"):
        own = kind(config).state_dict()
    return [n for n in report.unexpected if not any(f".{key}".endswith(f".{n}") for key in own)]


def _is_untrained(pooler: nn.Module | None) -> bool:
    """Whether a pooler is as initialised, even if saved since: its biases are exactly zero."""
    layers = (each for each in pooler.modules() if isinstance(each, nn.Linear)) if pooler else ()
    return any(each.bias is not None and not each.bias.any() for each in layers)


def load_model(model_class: Any, source: str, config: Any, **options: Any) -> tuple[Any, Report]:
    model, report = model_class.from_pretrained(
        source,
        config=config,
        trust_remote_code=False,
        **_WITHOUT_HUB_KERNELS,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **options,
    )
    missing = sorted(name for name in report["missing_keys"] if "num_batches" not in name)
    resized = [each if isinstance(each, str) else each[0] for each in report["mismatched_keys"]]
    return model, Report(missing, sorted(report["unexpected_keys"]), resized)


def _projection(model: Any, missing: list[str]) -> nn.Module:
    layer: nn.Module | None = getattr(model, "visual_projection", None)
    if layer is None or any(name.startswith("visual_projection.") for name in missing):
        raise ValueError("its weights have no projection, so set backbone.projection=false")
    return layer
