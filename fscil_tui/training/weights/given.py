"""Loading a weight file in place of base training, unless it has seen test or novel images."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.backbones.wrapper import Wrapper
from fscil_tui.data.benchmark import Benchmark, fingerprint
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.recipe.identity import weight_paths
from fscil_tui.recipe.reference_weights import validation_hint
from fscil_tui.recipe.schema import REFERENCE
from fscil_tui.store.features import read_class_names
from fscil_tui.training.model import Model
from fscil_tui.training.weights.checkpoint import TrainingRecord, frozen_tensors
from fscil_tui.training.weights.network_check import check_network
from fscil_tui.wording import first_few


def check_unseen(model: Model, benchmark: Benchmark) -> None:
    """Refuse weights of ours that have seen what this run tests on or calls novel.

    It also sets `model.trained_on`, from those weights and any base training here.
    """
    recipe, (train, test) = model.recipe, benchmark.digests
    is_base = benchmark.train_sessions == BASE
    # A standard benchmark keeps its own duplicates, but validation images are base images too.
    is_novel = benchmark.train_labels >= benchmark.base_classes
    exempt = is_base if recipe.data.hold_out or recipe.data.base_shot else ~is_novel
    novel = train[~is_base if recipe.data.base_shot else is_novel]
    unseen = np.setdiff1d(np.append(test[benchmark.tested_rows()], novel), train[exempt])
    trained_on = [] if recipe.checkpoint else [train[is_base]]
    for key, path in weight_paths(recipe).items():
        record, where = TrainingRecord.read(path), f"{key}: {path}"
        if record and record.after_sessions:
            raise InputError(f"{where} has learned novel classes; take checkpoint.safetensors")
        if record and not record.finished:
            raise InputError(f"{where} is from unfinished training; `fscil resume` its run first")
        if record and record.trained_on is not None:
            trained_on.append(record.trained_on)
            if seen := np.isin(unseen, record.trained_on).sum():
                raise InputError(
                    f"{where} was trained on {seen:,} of the images that this run tests on or "
                    "keeps from base training. Use the data keys of its own run, or train anew"
                )
        elif key == "checkpoint" and recipe.data.hold_out and recipe.checkpoint != REFERENCE:
            raise InputError(
                f"{where} does not record its training images, and has presumably seen the classes "
                f"that data.hold_out takes as novel. {validation_hint(recipe.data.name)}"
            )
        elif key == "checkpoint" and not recipe.data.has_own_base_classes:
            raise InputError(
                f"{where} does not record its training images, and was presumably trained on the "
                "data set's own base session, which these data keys change. Train anew"
            )
    model.trained_on = np.unique(np.concatenate(trained_on)) if trained_on else None


def take_weights(model: Model, path: Path, benchmark: Benchmark) -> list[str]:
    """Fill the model from a weight file, and return notes on what was unused or assumed.

    Of the head, only what the features and the sessions depend on is taken.
    """
    file, head, record = WeightFile.read(path), model.head.eval(), TrainingRecord.read(path)
    if record:  # a run's checkpoint leaves out frozen pre-trained tensors
        file.tensors |= frozen_tensors(path, model)
    file.fill_backbone(model.backbone)
    is_ours = any(file.has(f"head.{name}") for name in head.state_dict())
    published = {} if is_ours else head.published_tensors()
    needed = {name: own for name, own in head.state_dict().items() if _is_needed(model, own)}
    for name, own in needed.items():
        if name in published:
            file.fill(own, published[name].name, published[name].convert)
        else:
            file.fill(own, f"head.{name}")
    if isinstance(model.backbone, Wrapper) and not record:  # it may have been tuned
        file.check_rest_are_heads()
    taken = [*model.backbone.state_dict().values(), *needed.values()]
    model.loaded_fingerprint = fingerprint(*(tensor.cpu().numpy() for tensor in taken))
    if model.recipe.checkpoint == REFERENCE:
        return []
    if record:
        _apply_record(record, model, path)
    assumed = [] if record else check_network(model, file, benchmark)
    if record and head.session_tensors():
        assumed += _check_classes(record, model, path)
    if model.trained_on is None:
        assumed.append(f"{path.name} is taken not to have been trained on the test images")
    return list(filter(None, [file.unused_words(), *assumed]))


def _apply_record(record: TrainingRecord, model: Model, path: Path) -> None:
    """Scale the pixels as our checkpoint's training did, unless the recipe says otherwise."""
    transform, augmenter = model.recipe.transform, model.augmenter
    if not (transform.mean or transform.std):
        augmenter.mean.copy_(record.scaling[0])
        augmenter.deviation.copy_(record.scaling[1])
    if record.last_relu == (getattr(model.recipe.backbone, "last_relu", None) is False):
        value = str(record.last_relu).lower()
        raise InputError(f"{path} was trained with backbone.last_relu={value}; set that")


def _check_classes(record: TrainingRecord, model: Model, path: Path) -> list[str]:
    """Check that the saved head's rows are this run's base classes, in the same order."""
    ours, theirs = list(model.task.class_names), record.classes
    if theirs is None and (beside := path.with_name("features.h5")).exists():
        theirs = read_class_names(beside)[: len(ours)]
    if theirs is None and model.recipe.data.has_own_base_classes:
        return [f"{path.name} is taken to have the base classes in the data set's own order"]
    if theirs != ours:
        then = f"has the order {first_few(theirs)}" if theirs else "does not record their order"
        raise InputError(
            f"this run's base classes are {first_few(ours)}, and the head in {path} {then}. Use "
            "the data keys of its own run, or train anew"
        )
    return []


@torch.no_grad()
def _is_needed(model: Model, tensor: Tensor) -> bool:
    """Whether the cached features or session tensors depend on this tensor, probed with NaN."""
    if not tensor.is_floating_point():
        return False
    before = tensor.clone()
    tensor.fill_(torch.nan)
    features = torch.ones(2, model.feature_width, device=tensor.device)
    cached = [*model.head.parts(features), *model.head.session_tensors().values()]
    is_needed = any(each.isnan().any() for each in cached)
    tensor.copy_(before)
    return is_needed
