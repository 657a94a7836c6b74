"""Each built-in classifier's scores in torch, for ONNX export."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fscil_tui.classifiers.adapting.learner import AdaptingLearner
from fscil_tui.classifiers.calibrated import CalibratedLearner
from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.fecam import Ellipsoid, FecamLearner
from fscil_tui.classifiers.interface import Learner, TrainedModel, l2_normalise
from fscil_tui.classifiers.ranpac import RanpacLearner
from fscil_tui.classifiers.teen import TeenLearner
from fscil_tui.classifiers.text import TextBlendLearner, ZeroShotLearner
from fscil_tui.classifiers.whitened import WhitenedLearner, whiten
from fscil_tui.methods.cec.learner import CecLearner
from fscil_tui.methods.ctrl.learner import CtrlLearner, FineTuner
from fscil_tui.methods.fact.classifier import FactLearner
from fscil_tui.methods.nc_fscil.learner import NcFscilLearner

Scorer = Callable[[Tensor], Tensor]  # from N x D features, in the learner's precision, to N x C


def scorer_of(learner: Learner) -> Scorer | None:
    """Return a built-in learner's scores as a torch function. Others, even subclasses, get None."""
    make = _SCORERS.get(type(learner))
    return make(learner) if make else None


def _class_means(learner: ClassMeanLearner) -> Scorer:
    prototypes = _tensor(learner, learner.classes)
    return lambda features: _join_normalised(_parts(features, learner.model)) @ prototypes.T


def _whitened(learner: WhitenedLearner) -> Scorer:
    prototypes = _tensor(learner, learner.classes)
    transforms = [(_tensor(learner, c), _tensor(learner, m)) for c, m in learner.transforms]

    def scores(features: Tensor) -> Tensor:
        pairs = zip(_parts(features, learner.model), transforms, strict=True)
        whitened = [whiten(part - centre, matrix) for part, (centre, matrix) in pairs]
        return _join_normalised(whitened) @ prototypes.T

    return scores


def _calibrated(learner: CalibratedLearner) -> Scorer:
    settings, scales = learner.settings, learner.scales.tolist()
    prototypes, bonuses = (_tensor(learner, each) for each in zip(*learner.classes, strict=True))
    centres = [_tensor(learner, centre) for centre in learner.centres]
    matrices = [_tensor(learner, matrix) for matrix in learner.matrices]

    def side_by_side(parts: list[Tensor]) -> Tensor:
        return torch.cat([scale * part for scale, part in zip(scales, parts, strict=True)], dim=1)

    def scores(features: Tensor) -> Tensor:
        parts = _parts(_signed_power(features, settings.power), learner.model)
        parts = list(map(_normalised, parts))
        if settings.join_parts:
            parts = [side_by_side(parts)]
        parts = [part - centre for part, centre in zip(parts, centres, strict=True)]
        if matrices:
            parts = [whiten(*pair) for pair in zip(parts, matrices, strict=True)]
        parts = list(map(_normalised, parts))
        return (parts[0] if settings.join_parts else side_by_side(parts)) @ prototypes.T + bonuses

    return scores


def _fecam(learner: FecamLearner) -> Scorer:
    distances = [_mahalanobis(learner, list(each)) for each in zip(*learner.classes, strict=True)]

    def scores(features: Tensor) -> Tensor:
        parts = _parts(_signed_power(features, learner.settings.power), learner.model)
        pairs = zip(distances, parts, strict=True)
        return -torch.stack([distance(_normalised(part)) for distance, part in pairs]).sum(dim=0)

    return scores


def _mahalanobis(learner: Learner, classes: list[Ellipsoid]) -> Scorer:
    """Return a scorer of one part's squared distances. Missing directions are padded with zeros."""
    most = max(len(each.strengths) for each in classes)

    def padded(array: Any) -> Any:
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, most - array.shape[-1])])

    centres = _tensor(learner, [each.centre for each in classes])[:, None]
    diagonals = _tensor(learner, [each.diagonal for each in classes])[:, :, None]
    directions = _tensor(learner, [padded(each.directions) for each in classes])
    strengths = _tensor(learner, [padded(each.strengths) for each in classes])[:, :, None]

    def distances(rows: Tensor) -> Tensor:
        offsets = rows[None] - centres  # classes x N x D
        along = offsets @ directions
        return ((offsets * offsets) @ diagonals - (along * along) @ strengths)[:, :, 0].T

    return distances


def _ranpac(learner: RanpacLearner) -> Scorer:
    projection, weights = _tensor(learner, learner.projection), _tensor(learner, learner.weights)
    return lambda features: (
        (_join_normalised(_parts(features, learner.model)) @ projection).relu() @ weights
    )


def _adapted(learner: AdaptingLearner) -> Scorer:
    targets = functional.normalize(learner.targets[: learner.classes].detach())
    network = learner.network.requires_grad_(False)
    return lambda features: _normalised(network(features)) @ targets.T


def _cec(learner: CecLearner) -> Scorer:
    prototypes = _tensor(learner, np.vstack(learner.sessions))
    attention = learner.attention.to(prototypes).requires_grad_(False)
    return lambda features: attention(prototypes, features)


def _fact(learner: FactLearner) -> Scorer:
    settings, means = learner.settings, np.vstack(learner.sessions)
    prototypes, virtual = _tensor(learner, l2_normalise(means)), _tensor(learner, learner.virtual)
    by_class = _tensor(learner, learner.virtual @ l2_normalise(means.T))

    def scores(features: Tensor) -> Tensor:
        images = _normalised(features)
        direct = (settings.temperature * images @ prototypes.T).softmax(dim=1)
        if len(learner.sessions) == 1:
            return direct
        votes = images @ virtual.T
        least = votes.topk(min(settings.top, len(virtual)), dim=1).values[:, -1:]
        by_virtual = (torch.where(votes >= least, votes, 0) @ by_class).softmax(dim=1)
        return (1 - settings.eta) * direct + settings.eta * by_virtual

    return scores


def _tensor(learner: Learner, values: Any) -> Tensor:
    return torch.tensor(learner.in_precision(np.array(values)))


def _parts(features: Tensor, model: TrainedModel) -> list[Tensor]:
    return list(torch.split(features, list(model.parts.values()), dim=1))


def _join_normalised(parts: list[Tensor]) -> Tensor:
    return torch.cat(list(map(_normalised, parts)), dim=1)


def _normalised(rows: Tensor) -> Tensor:
    """L2-normalise the rows by hand, since ONNX Runtime has no float64 kernel for the norm."""
    return rows / (rows * rows).sum(dim=1, keepdim=True).sqrt().clamp(min=1e-12)


def _signed_power(features: Tensor, power: float) -> Tensor:
    return features.sign() * features.abs() ** power


_SCORERS: dict[type, Callable[[Any], Scorer]] = {
    ClassMeanLearner: _class_means,
    TeenLearner: _class_means,
    TextBlendLearner: _class_means,
    ZeroShotLearner: _class_means,
    WhitenedLearner: _whitened,
    CalibratedLearner: _calibrated,
    FecamLearner: _fecam,
    RanpacLearner: _ranpac,
    CtrlLearner: _adapted,
    FineTuner: _adapted,
    NcFscilLearner: _adapted,
    CecLearner: _cec,
    FactLearner: _fact,
}
