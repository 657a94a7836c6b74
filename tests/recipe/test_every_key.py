"""Each key is changed on a tiny run. It must have an effect just if it is accepted."""

import inspect
import pickle
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest

from fscil_tui import api
from fscil_tui.components import Settings
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.idle_keys import is_idle
from fscil_tui.recipe.layers import flatten, override_layer
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.features import read_features
from tests.support.photos import save_photos
from tests.support.tiny_vit import on_tiny_vit

pytestmark = pytest.mark.slow

PHOTOS = "data={name: folder, root: photos, base_classes: 4, way: 2, shot: 2, resolution: 16}"
TINY = "train.epochs=2 train.batch_size=12 train.warmup_steps=0 runtime.previews=0"
TINY += " runtime.precision=fp32"  # bf16 rounds away some effects of so few steps
VIT, DEEP_VIT = "VIT1", "VIT3"
SMALL_RESNET = "backbone={name: resnet12, widths: [4,4,4,4]} transform.size=16"
DIGITS = "data={name: digits, base_images: 3, spare_images: 0}"
ADAPTING = "incremental={steps: 8, batch_size: 4} data.way=1 data.base_classes=3"
SESSIONS = "incremental.train.epochs=2"
# A recipe, its overrides, and how the keys that are changed there begin.
CASES = {
    "plain": (
        "baseline",
        f"{VIT} data.way=1",
        "seed transform. features.m features.r features.j method. data.",
    ),
    "convolutions": ("baseline", SMALL_RESNET, "train. backbone."),
    "resnet20": ("baseline", "", "backbone."),
    "digits": ("baseline", f"{VIT} {DIGITS}", "data.base_classes data.way data.shot data.class_"),
    "training": (
        "baseline",
        f"{VIT} train.schedule=milestones train.optimizer=adamw train.lr=0.001 train.way=2 "
        "train.episodes=2",
        "train.milestones train.decay train.final train.nesterov train.episodes",
    ),
    "augmented": (
        "baseline",
        f"{VIT} transform.crop=resized transform.jitter=0.3 transform.autoaugment=cifar10 "
        "transform.mixup.probability=0.5 transform.cutmix.probability=0.5 transform.turns=2",
        "transform.pad transform.m transform.square transform.jitter_ transform.autoaugment_ "
        "transform.cutmix.alpha features.join",
    ),
    "frozen": ("baseline", f"{VIT} method.name=frozen", "seed train.lr transform.flip"),
    "layers": ("baseline", "features.layers=[block1]", "features.layers features.regions"),
    "shuffled": ("baseline", f"{VIT} data.class_seed=1", "data.class_shuffle"),
    "resnet18": ("baseline", "backbone.name=resnet18", "backbone.frozen backbone.last"),
    "lora": ("baseline", f"{DEEP_VIT} backbone.tuning.name=lora", "backbone.tuning."),
    "prompts": ("baseline", f"{DEEP_VIT} backbone.tuning.name=prompts", "backbone.tuning."),
    "adacos": ("baseline", f"{VIT} method.loss=adacos", "method.temperature"),
    "clom": ("clom", VIT, "method.t method.p method.n method.r"),
    "one margin": ("clom", f"{VIT} method.relation_mapping=false", "method.loss method.positive_m"),
    "ctrl": ("ctrl", f"{VIT} {ADAPTING}", "method. incremental."),
    "nc_fscil": ("nc-fscil", f"{VIT} {ADAPTING}", "method. incremental."),
    "closer": ("closer", VIT, "method."),
    "fact": ("fact", "", "method. incremental."),
    "savc": ("savc", f"{VIT} method.small_crops=1", "method."),
    "projected": ("baseline", f"{VIT} method.name=projected", "method."),
    "cec": (
        "cec",
        f"{VIT} method.episodic={{epochs: 1, episodes: 2, way: 2, batch_size: 6}}",
        "method.temperature method.shots method.episodic.lr method.augment",
    ),
    "aper": ("baseline", f"{VIT} method.name=aper backbone.tuning.name=adapter", "method."),
    "casp": ("baseline", f"{DEEP_VIT} method={{name: casp, mix_block: 0}}", "method."),
    "asp": ("baseline", f"{VIT} method.name=asp incremental.name=asp", "method. incremental."),
    "sec_prompt": (
        "baseline",
        f"{DEEP_VIT} method={{name: sec_prompt, d_blocks: [1], nd_blocks: [1]}} "
        f"incremental.name=sec_prompt {SESSIONS}",
        "method. incremental.",
    ),
    **{
        name: (name, f"{VIT} {SESSIONS}", "incremental.") for name in ("finetune", "icarl", "joint")
    },
    **{
        name: ("clom", f"{VIT} incremental.name={name}", "incremental.")
        for name in ("calibrated", "fecam", "ranpac", "teen", "whitened")
    },
    "one part": ("baseline", f"{VIT} incremental.name=calibrated", "incremental.i incremental.j"),
}
# Another value, where doubling, halving or the next choice gives none that is valid and tells.
OTHERS = {
    **dict.fromkeys(("micro_batch", "hold_out", "base_shot", "cutout", "turns"), 2),
    **dict.fromkeys(("class_seed", "shot_seed", "spare_images", "spare_components"), 1),
    **dict.fromkeys(("muon_lr", "clip_norm", "mixup_alpha"), 0.02),
    **dict.fromkeys(("mean", "std"), (0.2, 0.2, 0.2)),
    **dict.fromkeys(("blocks", "d_blocks", "nd_blocks"), (2,)),
    "autoaugment": "imagenet",
    "base_classes": 3,
    "base_images": 4,
    "way": 3,
    "test_resize": 12,
    "milestones": [0.1],
    "layers": ["block2"],
    "regions": ["top"],
    "parts": ["negative"],
    "widths": [4, 4, 4, 8],
    "last_relu": False,
    "mix_after": "block3",
    "top": 1,
    "exemplars": 2,
    "size": 12,
    "shot": 3,
}
NOT_CHANGED = {
    "they choose a component, whose keys are changed in turn": "name",
    "they are meant to change no result": "description runtime",
    "they only say what a plug-in reads, and so choose its table": "transductive unlabelled",
    "they name files, which count by what they hold": "checkpoint root session_lists test_list "
    "sessions_from weights architecture",
    "their effect depends on the files; tests/data and tests/backbones have such": "class_depth "
    "unlisted train_folder test_folder pixel_range lora_alpha",
    "they need CLIP; tests/classifiers/test_text.py has one": "projection text text_share",
}
LEFT_OUT = " ".join(NOT_CHANGED.values()).split()
# Their classes are those of `train` and `transform`, where each key is changed.
NESTED = {"episodic": "lr", "train": "lr", "large_crop": "jitter", "small_crop": "jitter"}


def words_of(case):
    name, text, _ = CASES[case]
    words = []
    for word in re.findall(r"\S+=\{.*?\}|\S+", f"{'' if DIGITS in text else PHOTOS} {TINY} {text}"):
        words += on_tiny_vit(int(word[3])) if word.startswith("VIT") else [word]
    values = {}
    for word in words:
        values |= flatten(override_layer([word]).values)
    return f"digits/{name}", values


def field_at(recipe, key):
    *sections, name = key.split(".")
    for section in sections:
        recipe = getattr(recipe, section)
    return type(recipe), name, getattr(recipe, name)


def keys_of(case):
    name, values = words_of(case)
    recipe = load_recipe(name, as_overrides(values))
    for key in flatten(recipe.model_dump()):
        parts = key.split(".")
        is_repeat = len(parts) > 2 and NESTED.get(parts[1], parts[2]) != parts[2]
        is_shared = key == "incremental.parts" and case != "teen"
        is_left_out = is_repeat or is_shared or {*parts} & {*LEFT_OUT}
        if key.startswith(tuple(CASES[case][2].split())) and not is_left_out:
            yield recipe, key


def as_overrides(values):
    return [f"{key}={dump_inline(value)}" for key, value in values.items()]


def another(recipe, key):
    kind, name, value = field_at(recipe, key)
    annotation = kind.model_fields[name].annotation
    if name == "class_order":
        return list(range(10 if recipe.data.facts else 6))[::-1]
    if get_origin(annotation) is Literal:
        return next((each for each in get_args(annotation) if each != value), None)
    if name in OTHERS:
        return list(other) if isinstance(other := OTHERS[name], tuple) else other
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return value / 2 or 0.3
    return value + 1


def outcome(store, name, values):
    """The features and every score of a run. It may have a key that the commands would refuse."""
    run = create_run(store, Launch(name, as_overrides(values), device="cpu"))
    execute(store, run)
    features = read_features(run.features_file)
    arrays = [*features.arrays().values(), *features.model.head.values()]
    return [each.tobytes() for each in arrays], pickle.dumps(api.scores(run.name))


@pytest.mark.parametrize("case", CASES)
def test_a_change_has_an_effect_just_if_it_is_accepted(case, store):
    save_photos(Path("photos"), "abcdef", count=10)
    name, values = words_of(case)
    before, wrong = outcome(store, name, values), {}
    assert outcome(store, name, values) == before
    for recipe, key in keys_of(case):
        if (other := another(recipe, key)) is not None:
            has_effect = outcome(store, name, values | {key: other}) != before
            if has_effect == is_idle(recipe, key):
                wrong[key] = "is refused, but has an effect" if has_effect else "has no effect"
    assert wrong == {}


def test_every_key_is_changed_where_it_applies():
    def declared(kind, name):
        """A subclass that only gives a key another default has the same key."""
        owners = [each for each in kind.__mro__ if name in inspect.get_annotations(each)]
        return (owners[-1].__name__ if name != "resolution" else "any with files"), name

    def all_keys(kind):
        for name, field in kind.model_fields.items():
            if name not in LEFT_OUT and not (kind is Recipe and name in REGISTRIES):
                is_section = isinstance(field.default, Settings)
                yield from all_keys(type(field.default)) if is_section else [declared(kind, name)]

    kinds = [each.load(name) for each in REGISTRIES.values() for name in each.built_in]
    wanted = {key for kind in (Recipe, *kinds) for key in all_keys(kind)}
    changed = {
        declared(*field_at(recipe, key)[:2])
        for case in CASES
        for recipe, key in keys_of(case)
        if not is_idle(recipe, key)
    }
    assert wanted - changed == set()
