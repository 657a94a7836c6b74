"""Rebuilding a finished run's model."""

import logging
from typing import Literal

import torch

from fscil_tui import plugins
from fscil_tui.classifiers.interface import Classifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.images import inputs_of
from fscil_tui.inference.original_data import find_data
from fscil_tui.migration.runs import may_have_decoded_wrongly, may_have_pooled_otherwise
from fscil_tui.plugins.copies import component_names, require_plugins
from fscil_tui.recipe.identity import training_code
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import model_recipe, stored_layer, with_classifier
from fscil_tui.runner import probe
from fscil_tui.runner.launching import check_device_name
from fscil_tui.runner.relocation import with_weights_found
from fscil_tui.runner.run_data import nearby_folders
from fscil_tui.store.provenance import WEIGHTS
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store
from fscil_tui.training.device import Hardware, best_device, set_up
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.weights.checkpoint import load_checkpoint, weights_of

logger = logging.getLogger(__name__)

Precision = Literal["auto", "fp32"]  # auto: the run's own, where the device has it
MODEL_SECTIONS = ("backbone", "method")
PROBED_IMAGES = 4
LARGEST_FEATURE_ERROR = 0.05  # as a share of their length; bf16 rounds by less than that


class OtherFeaturesError(InputError):
    """The model that was built does not give the features that its run cached."""


def load_model(
    store: Store, run: Run, classifier: Classifier, device: str, precision: Precision = "auto"
) -> Model:
    """Rebuild the model as base training left it, and check that it gives the cached features."""
    recipe = _inference_recipe(store, run, classifier)
    inputs, names = inputs_of(store, run), stored_features(run, only_labels=True).class_names
    facts = DataFacts(inputs.base_classes, inputs.classes, inputs.mean, inputs.deviation, names)
    hardware = _hardware(run, recipe, device, precision)
    with torch.random.fork_rng(devices=[]):  # a model seeds the generator, which is the caller's
        model = Model(recipe, facts, hardware, to_be_filled=recipe.method.trains)
    if recipe.method.trains:
        if not (file := run.checkpoint_file).exists():
            raise InputError(f"{file} is gone, and it held the run's model; restore it from a copy")
        load_checkpoint(file, model, weights_of(model), logger.warning)
    matches = probe.matches(run, model)
    if not (_matches_own_images(store, run, model) if matches is None else matches):
        raise _other_features_error(store, run, model)
    return model.eval()


def cached_precision(run: Run) -> str:
    """Return the precision of the run's latest start, taken as that of its cached features."""
    if not (starts := run.provenance().starts):
        raise InputError(f"{run.provenance_file} is gone or damaged; restore it")
    return starts[-1].precision


def _inference_recipe(store: Store, run: Run, classifier: Classifier) -> Recipe:
    stored = with_classifier(stored_layer(run.recipe_file), classifier.model_dump())
    names = component_names(stored.values)
    require_plugins(run, {section: names[section] for section in MODEL_SECTIONS})
    recipe = with_weights_found(model_recipe(stored), nearby_folders(store))
    if recipe.features.layers and recipe.backbone.name == "timm":
        return recipe  # those may be layers that only timm's own network has
    backbone = recipe.backbone.for_inference(run.provenance().resolved_weights)
    return recipe.model_copy(update={"backbone": backbone})


def _hardware(run: Run, recipe: Recipe, device: str, precision: Precision) -> Hardware:
    check_device_name(device)
    if precision not in ("auto", "fp32"):
        raise InputError(f"{precision!r} is not a precision; choose auto or fp32")
    # bf16 only where this machine has it, and fp16 on any.
    wanted = {"bf16": "auto", "fp16": "fp16"}.get(cached_precision(run), "fp32")
    update = {"precision": wanted if precision == "auto" else "fp32"}
    return set_up(best_device(device), recipe.runtime.model_copy(update=update))


def _matches_own_images(store: Store, run: Run, model: Model) -> bool:
    """Whether a run without a probe still gives its features. Images are read only if in doubt."""
    is_in_doubt = _changes_since_run(run, model) or may_have_pooled_otherwise(run, model.recipe)
    if not (is_in_doubt or may_have_decoded_wrongly(run, model.recipe)):
        return True
    try:
        benchmark = find_data(store, run, None)
    except (InputError, OSError):
        logger.warning("the images of %s are gone, so its features cannot be checked", run.name)
        return not is_in_doubt
    if benchmark.fingerprints()["data"] != run.provenance().images:
        return False
    features = stored_features(run)
    rows = benchmark.training_rows(features.train_ids[:PROBED_IMAGES])
    now, _ = Encoder(model).encode(rows, lambda count: None, first_layer=False)
    return probe.are_near(now, features.train_features[:PROBED_IMAGES], LARGEST_FEATURE_ERROR)


def _changes_since_run(run: Run, model: Model) -> list[str]:
    """List how the model's code and weights differ from the record. Reordered tensors count too."""
    recipe, recorded = model.recipe, identity_of(run, run.info()).code
    changes = [
        f"the code of {getattr(recipe, section).name} has changed"
        for section, digest in training_code(recipe).items()
        if section in MODEL_SECTIONS and digest not in recorded.get(section, [digest])
    ]
    weights = run.provenance().fingerprints.get(WEIGHTS)
    if not recipe.method.trains and weights != model.starting_fingerprint:
        changes.append(f"{recipe.backbone.title} has other weights, or another library")
    return changes


def _other_features_error(store: Store, run: Run, model: Model) -> InputError:
    changes = _changes_since_run(run, model)
    causes = " and ".join(changes) or "its checkpoint or a library has changed"
    finding = "no longer gives the run's features"
    if not run.probe_file.exists():
        finding += ", or cannot be checked without the images as they were decoded then"
    recorded = run.provenance().starts[-1].versions
    versions = ", ".join(f"{name} {version}" for name, version in recorded.items())
    command = store.command("run", str(run.recipe_file), *plugins.options())
    return OtherFeaturesError(
        f"the model of {run.name} {finding}: {causes}. Restore what it had ({versions}; any "
        f"plug-in's copy is in its folder), or make it anew with: {command}"
    )
