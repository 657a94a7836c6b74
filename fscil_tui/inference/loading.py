"""Building a finished run's model again, from the run's folder and a frozen model's weights."""

import logging
from typing import Literal

import numpy as np
import torch

from fscil_tui.classifiers.interface import Classifier
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.images import inputs_of
from fscil_tui.inference.original_data import find_data
from fscil_tui.plugins.copies import component_names, require_plugins
from fscil_tui.recipe.identity import training_code
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import model_recipe, stored_layer, with_classifier
from fscil_tui.runner.launching import check_device_name
from fscil_tui.runner.relocation import with_weights_found
from fscil_tui.runner.run_data import WRONG_DECODING, nearby_folders, wrong_features
from fscil_tui.store.features import read_class_names, stored_features
from fscil_tui.store.provenance import WEIGHTS
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.training.checkpoint import load_checkpoint, weights_of
from fscil_tui.training.device import Hardware, candidate_devices, set_up
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import DataFacts, Model

logger = logging.getLogger(__name__)

Precision = Literal["auto", "fp32"]  # auto: the run's own, where the device has it
MODEL_SECTIONS = ("backbone", "method")
PROBED_IMAGES = 4
LARGEST_FEATURE_ERROR = 0.05  # as a share of their length; bf16 rounds by less than that


def load_model(
    store: Store, run: Run, classifier: Classifier, device: str, precision: Precision = "auto"
) -> Model:
    """The model as base training left it, which gives the features that the run cached."""
    recipe = _recipe(store, run, classifier)
    model = _build(store, run, recipe, device, precision, to_be_filled=recipe.method.trains)
    if recipe.method.trains:
        if not (file := run.checkpoint_file).exists():
            raise InputError(f"{file} is gone, and it held the run's model; restore it from a copy")
        load_checkpoint(file, model, weights_of(model), logger.warning)
    if run.provenance().is_of_first_release:
        _check_old_features(store, run, model)
    if not recipe.method.trains:
        _check_weights(run, model)
    return model.eval()


def empty_model(
    store: Store, run: Run, classifier: Classifier, device: str, precision: Precision
) -> Model:
    """The run's network without its weights, for a checkpoint of its sessions to fill."""
    return _build(store, run, _recipe(store, run, classifier), device, precision, to_be_filled=True)


def had_bf16(run: Run) -> bool:
    """Whether the start that cached the features had bf16."""
    if not (starts := run.provenance().starts):
        raise InputError(f"{run.provenance_file} is gone or damaged; restore it")
    return starts[-1].precision == "bf16"


def _build(
    store: Store, run: Run, recipe: Recipe, device: str, precision: Precision, *, to_be_filled: bool
) -> Model:
    inputs, names = inputs_of(store, run), read_class_names(run.features_file)
    facts = DataFacts(inputs.base_classes, inputs.classes, inputs.mean, inputs.deviation, names)
    hardware = _hardware(run, recipe, device, precision)
    with torch.random.fork_rng(devices=[]):  # a model seeds the generator, which is the caller's
        return Model(recipe, facts, hardware, to_be_filled=to_be_filled)


def _recipe(store: Store, run: Run, classifier: Classifier) -> Recipe:
    stored = with_classifier(stored_layer(run.recipe_file), classifier.model_dump())
    names = component_names(stored.values)
    require_plugins(run, {section: names[section] for section in MODEL_SECTIONS})
    recipe = with_weights_found(model_recipe(stored), nearby_folders(store))
    then = identity_of(run, run.info()).code
    for section, digest in training_code(recipe).items():
        if section in MODEL_SECTIONS and digest not in then.get(section, [digest]):
            logger.warning(
                "the code of %s has changed since %s cached its features", names[section], run.name
            )
    if recipe.features.layers and recipe.backbone.name == "timm":
        return recipe  # those may be layers that only timm's own network has
    backbone = recipe.backbone.for_inference(run.provenance().resolved_weights)
    return recipe.model_copy(update={"backbone": backbone})


def _hardware(run: Run, recipe: Recipe, device: str, precision: Precision) -> Hardware:
    check_device_name(device)
    if precision not in ("auto", "fp32"):
        raise InputError(f"{precision!r} is not a precision; choose auto or fp32")
    wants_bf16 = had_bf16(run) and precision == "auto"
    runtime = recipe.runtime.model_copy(update={"precision": "auto" if wants_bf16 else "fp32"})
    return set_up(candidate_devices(device)[0], runtime)


def _check_old_features(store: Store, run: Run, model: Model) -> None:
    """Refuse a run of version 0.1.0 whose cached features are not what its images give today."""
    is_transformers, record = model.recipe.backbone.name == "transformers", run.provenance()
    if model.recipe.data.facts and not is_transformers:
        return  # the benchmarks have no transparent or deep images
    try:
        benchmark = find_data(store, run, None)
    except (InputError, OSError):
        benchmark = None
    if benchmark and record.is_decoded_otherwise(benchmark):
        raise wrong_features(store, run, WRONG_DECODING)
    if benchmark is None or benchmark.fingerprints()["data"] != record.images:
        logger.warning(
            "%s was made by version 0.1.0, and its images are gone or have changed, so its "
            "features cannot be checked against today's",
            run.name,
        )
    elif is_transformers and not _gives_cached_features(run, model, benchmark):
        fault = "took other features from this backbone than its library gives"
        raise wrong_features(store, run, fault)


def _gives_cached_features(run: Run, model: Model, benchmark: Benchmark) -> bool:
    features = stored_features(run)
    rows = benchmark.training_rows(features.train_ids[:PROBED_IMAGES])
    now, _ = Encoder(model).encode(rows, lambda count: None, first_layer=False)
    then = features.train_features[:PROBED_IMAGES]
    if now.shape != then.shape:
        return False
    return bool(np.linalg.norm(now - then) <= LARGEST_FEATURE_ERROR * np.linalg.norm(then))


def _check_weights(run: Run, model: Model) -> None:
    then, now = run.provenance().fingerprints.get(WEIGHTS), model.starting_fingerprint
    if then != now:
        raise InputError(
            f"{run.name} cached its features with other weights than "
            f"{model.recipe.backbone.title} has now (fingerprint {then}, now {now}); restore "
            "them, or make a new run"
        )
