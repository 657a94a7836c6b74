"""Which recipe keys to lower when memory runs out."""

import math
from collections.abc import Iterator

from pydantic import BaseModel

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.recipe.schema import Recipe
from fscil_tui.stages import Train

_COST_NO_MEMORY = {"epochs", "episodes", "warmup_steps", "from_epoch", "pad", "frozen_stages"}
UNUSUAL_FACTOR = 4


def for_the_model(recipe: Recipe) -> str:
    """Advise which keys to lower when the model itself does not fit in memory."""
    return _advise_smaller(_unusually_large(recipe, "method", "backbone") or ["backbone or method"])


def for_training(recipe: Recipe) -> str:
    keys = _unusually_large(recipe, "method", "backbone", "transform", "train")
    others = f", or {_advise_smaller(keys)}" if keys else ""
    return f"{_smaller_batches(recipe.train, 'train')}{others} (or, in a sweep, --per-gpu 1)"


def for_sessions(classifier: ImageClassifier) -> str:
    if not classifier.trains:
        return _advise_smaller(["transform.size", "backbone"])
    return _smaller_batches(classifier.train, "incremental.train")


def for_features(recipe: Recipe, *, on_host: bool) -> str:
    """Advise on feature extraction, whose batches have already shrunk to one image."""
    keys = _unusually_large(recipe, "method", "backbone", "transform")
    if on_host and recipe.data.spare_images != 0:  # only the host holds all the features
        keys.append("data.spare_images")
    return _advise_smaller([*keys, "data.base_images" if on_host else "transform.size"])


def _smaller_batches(train: Train, section: str) -> str:
    piece = train.micro_batches(train.batch_size)[0] // 2
    if train.way:
        return _advise_smaller([f"{section}.way", f"{section}.batch_size"])
    return f"{section}.micro_batch={piece}" if piece >= 2 else _advise_smaller(["transform.size"])


def _advise_smaller(keys: list[str]) -> str:
    return f"a smaller {' or '.join(dict.fromkeys(keys))}"


def _unusually_large(recipe: Recipe, *sections: str) -> list[str]:
    """List the one key that is furthest above its default, if it is far above."""
    factors = dict(pair for name in sections for pair in _size_ratios(getattr(recipe, name), name))
    largest = max(factors, key=factors.__getitem__, default="")
    return [largest] if factors.get(largest, 0) >= UNUSUAL_FACTOR else []


def _size_ratios(section: BaseModel, prefix: str) -> Iterator[tuple[str, float]]:
    for key, field in type(section).model_fields.items():
        value, usual = getattr(section, key), field.default
        if isinstance(value, BaseModel):
            yield from _size_ratios(value, f"{prefix}.{key}")
        elif key not in _COST_NO_MEMORY and _sum_of_ints(usual):
            power = 2 if key == "size" else 1
            yield f"{prefix}.{key}", math.pow(_sum_of_ints(value) / _sum_of_ints(usual), power)


def _sum_of_ints(value: object) -> int:
    counts = value if isinstance(value, list) else [value]
    return sum(count for count in counts if type(count) is int)
