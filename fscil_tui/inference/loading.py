"""Building a finished run's model again, from the run's folder and a frozen model's weights."""

from typing import Any, Literal

import torch

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.run_plugins import component_names, require_plugins
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.learned import Learned, Warn
from fscil_tui.recipe.identity import training_code
from fscil_tui.recipe.schema import Recipe, Runtime
from fscil_tui.recipe.stored import model_recipe
from fscil_tui.runner.launching import check_device_name
from fscil_tui.runner.provenance import WEIGHTS
from fscil_tui.runner.relocation import with_weights_found
from fscil_tui.runner.run_data import nearby_folders
from fscil_tui.store.inputs import Inputs
from fscil_tui.store.run import Run
from fscil_tui.training.checkpoint import load_checkpoint, weights_of
from fscil_tui.training.device import Hardware, candidate_devices, set_up
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.session_training import give_session_head

Precision = Literal["auto", "fp32"]  # auto: the run's own, where the device has it
MODEL_SECTIONS = ("backbone", "method")


def load_model(
    learned: Learned, inputs: Inputs, device: str, precision: Precision, warn: Warn
) -> Model:
    """It gives the features that the run cached or, after sessions on images, its final ones."""
    recipe, hardware = _recipe(learned, warn), _hardware(learned.run, device, precision)
    facts = DataFacts(inputs.base_classes, inputs.classes, inputs.mean, inputs.deviation)
    run, classifier = learned.run, recipe.incremental
    is_frozen = not (recipe.method.trains or isinstance(classifier, ImageClassifier))
    with torch.random.fork_rng(devices=[]):  # a model seeds the generator, which is the caller's
        model = Model(recipe, facts, hardware, to_be_filled=not is_frozen)
        if isinstance(classifier, ImageClassifier):
            give_session_head(model, classifier).know_classes(learned.result.classes)
    if is_frozen:
        _check_weights(run, model)
        return model.eval()
    file = run.sessions_file if isinstance(classifier, ImageClassifier) else run.checkpoint_file
    if not file.exists():
        raise InputError(f"{file} is gone, and it held the run's model; restore it from a copy")
    load_checkpoint(file, model, weights_of(model), warn)
    return model.eval()


def had_bf16(run: Run) -> bool:
    return _latest_start(run).get("precision") == "bf16"


def _recipe(learned: Learned, warn: Warn) -> Recipe:
    run, stored = learned.run, learned.recipe_layer()
    names = component_names(stored.values)
    require_plugins(run, {section: names[section] for section in MODEL_SECTIONS})
    recipe = with_weights_found(model_recipe(stored), nearby_folders(learned.store))
    then = identity_of(run, learned.info).code
    for section, digest in training_code(recipe).items():
        if section in MODEL_SECTIONS and digest not in then.get(section, [digest]):
            warn(f"the code of {names[section]} has changed since {run.name} cached its features")
    if recipe.features.layers and recipe.backbone.name == "timm":
        return recipe  # those may be layers that only timm's own network has
    backbone = recipe.backbone.for_inference(
        version=_latest_start(run).get("versions", {}).get("fscil-tui", ""),
        resolved_weights=run.provenance().get("resolved_weights"),
    )
    return recipe.model_copy(update={"backbone": backbone})


def _hardware(run: Run, device: str, precision: Precision) -> Hardware:
    check_device_name(device)
    if precision not in ("auto", "fp32"):
        raise InputError(f"{precision!r} is not a precision; choose auto or fp32")
    wants_bf16 = precision == "auto" and had_bf16(run)
    return set_up(candidate_devices(device)[0], Runtime(precision="auto" if wants_bf16 else "fp32"))


def _latest_start(run: Run) -> dict[str, Any]:
    """The one that cached the features."""
    match run.provenance().get("starts"):
        case [*_, dict() as latest]:
            return latest
    raise InputError(f"the provenance.json in {run.path} is gone or damaged; restore it")


def _check_weights(run: Run, model: Model) -> None:
    then, now = run.provenance().get("fingerprints", {}).get(WEIGHTS), model.starting_fingerprint
    if then != now:
        raise InputError(
            f"{run.name} cached its features with other weights than "
            f"{model.recipe.backbone.title} has now (fingerprint {then}, now {now}); restore "
            "them, or make a new run"
        )
