"""Checking what a pack claims, besides its accuracies, against its recipe and its features."""

from collections.abc import Iterator

import numpy as np

from fscil_tui.backbones import BACKBONES
from fscil_tui.data import DATA_SOURCES
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.methods import METHODS
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.store.class_details import ClassDetails, Shares
from fscil_tui.store.events import EventTail
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run


def derived_info(run: Run, benchmark: Benchmark | None) -> RunInfo:
    """Derive the run's record from its recipe. What only a plug-in knows stays as claimed."""
    if (info := run.info()).imported:
        return info
    recipe = training_recipe(stored_layer(run.recipe_file))
    setting = recipe.setting(benchmark).replace(taught=bool(info.parent))
    if benchmark is None:
        setting = setting.replace(altered=info.setting.altered)
    if not DATA_SOURCES.is_built_in(recipe.data.name):
        setting = info.setting.replace(
            validation=setting.validation, transductive=setting.transductive
        )
    elif recipe.data.facts is None and info.setting.dataset.startswith("folder"):
        setting = setting.replace(dataset=info.setting.dataset)  # it may have been renamed since
    facts = {"setting": setting, "method": recipe.method.name, "seed": recipe.seed}
    if METHODS.is_built_in(recipe.method.name):
        facts["trains"] = recipe.method.trains
    if BACKBONES.is_built_in(recipe.backbone.name):
        facts |= {"backbone": recipe.backbone.title, "pretrained": recipe.backbone.pretrained}
    if info.published_as:  # a plug-in's method is not loaded, and so keeps its own
        facts["published_as"] = recipe.method.published_as or info.published_as
    return info.model_copy(update=facts)


def false_facts(run: Run, derived: RunInfo) -> Iterator[str]:
    """Yield a message for each thing that the run's records claim and that is untrue."""
    claimed = run.info()
    for key in ("method", "trains", "backbone", "pretrained", "seed", "published_as"):
        if getattr(claimed, key) != getattr(derived, key):
            yield f"its {key} is {getattr(derived, key)}, not {getattr(claimed, key)}"
    if claimed.setting != derived.setting:
        yield f"its recipe is on {derived.setting.label()}, not on {claimed.setting.label()}"
    if 1 not in run.result_numbers():  # both are of the first result, which was left out
        return
    results = [each.accuracy for each in run.results().values()]
    events = (each for each in EventTail(run.events_file).read() if each["kind"] == "session")
    in_events = {str(each.get("session")): each.get("accuracy") for each in events}
    for name, shown in (("status", [*run.status().accuracy]), ("events", [*in_events.values()])):
        if not any(own[: len(shown)] == shown for own in results):
            yield f"the accuracies in its {name} are those of none of its results"


def other_features(stored: FeatureSet, extracted: FeatureSet, rounding: float) -> Iterator[str]:
    """Yield how the two feature sets differ. A row may be off by `rounding` times its length."""
    theirs, ours = (
        each.arrays() | {f"head/{name}": array for name, array in each.model.head.items()}
        for each in (stored, extracted)
    )
    for name, array in theirs.items():
        own = ours.get(name)
        if own is None or own.shape != array.shape:
            is_same = False
        elif array.dtype.kind == "f" and array.ndim:
            error, length = (np.linalg.norm(each, axis=-1) for each in (array - own, own))
            is_same = bool((error <= rounding * length + 1e-6).all())
        else:
            is_same = np.array_equal(array, own)
        if not is_same:
            yield f"its weights and images do not give its {name}"
    same_classes = stored.class_names == extracted.class_names
    if not same_classes or stored.standard_shots != extracted.standard_shots:
        yield "its features have other classes or shots than its data set"


def false_claims(claimed: Result, found: Result) -> Iterator[str]:
    """Yield a message for each way that a packed result misstates how it was obtained."""
    theirs, ours = claimed.setting, found.setting
    if theirs.label() != ours.label() or not theirs.other_keys.items() >= ours.other_keys.items():
        yield f"it was tested on {ours.label()}, not on {theirs.label()}"
    elif theirs.tested and ours.tested and theirs.tested.test_set and theirs.tested != ours.tested:
        yield "it records other sessions or test images than it was scored on"
    # A standard recipe's length may have changed since the result was marked.
    known = {str(mark) for mark in claimed.marks} | {mark.key for mark in claimed.marks}
    for mark in found.marks:
        if mark.is_caveat and str(mark) not in known and mark.key not in known & {"train.epochs"}:
            yield f"it lacks the mark {mark}"


def has_details_of(
    stored: ClassDetails, found: ClassDetails, draws: int | None, points: float
) -> bool:
    """Whether the confusion matrices and mistakes agree, given accuracies `points` apart."""
    if stored.names != found.names or stored.confusion.shape != found.confusion.shape:
        return False
    moved = np.abs(stored.confusion - found.confusion).sum() / 2
    if (theirs := stored.shares_wrong(draws)) and (ours := found.shares_wrong(draws)):
        moved = max(moved, np.abs(Shares.summed([theirs, ours], [1, -1]).values).sum())
    return bool(100 * (moved - 1) / found.confusion.sum() <= 4 * points + 0.1)
