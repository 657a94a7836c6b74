"""Classifying image files with a run's model and a result's classifier."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fscil_tui.classifiers.interface import Floats, Learner
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.images.decoding import UnreadableImageError
from fscil_tui.errors import InputError
from fscil_tui.inference.encoding import FileEncoder
from fscil_tui.inference.images import ImageInput, inputs_of
from fscil_tui.inference.loading import Precision, load_model
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.inference.unknown import thresholds_of
from fscil_tui.sessions.loop import check_scores
from fscil_tui.sessions.on_features import part_columns
from fscil_tui.training import session_head
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model
from fscil_tui.training.weights import checkpoint
from fscil_tui.wording import printable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """An image's best classes, with their scores."""

    path: Path | None  # None for an image in memory
    classes: list[str]  # the best first
    scores: list[float]
    unknown: bool | None  # whether it is probably of no known class; None if the run cannot tell

    def as_json(self) -> dict[str, Any]:
        path = printable(self.path) if self.path else None
        return {
            "path": path,
            "classes": self.classes,
            "scores": self.scores,
            "unknown": self.unknown,
        }


class Predictor:
    def __init__(
        self, stored: StoredResult, device: str, precision: Precision, accept: float | None = None
    ) -> None:
        self.thresholds = thresholds_of(stored, accept)
        self.stored, self.class_names = stored, stored.class_names
        store, run, classifier = stored.store, stored.run, stored.classifier
        model = load_model(store, run, classifier, device, precision)
        self.scorer: Learner | SessionHead
        if isinstance(classifier, ImageClassifier):
            self.scorer = _final_head(stored, classifier, model)
            self.columns = np.ones(Encoder(model).encoded_dimension(), dtype=bool)
        else:
            self.scorer = stored.learner()
            self.columns = part_columns(stored.features.model.parts, classifier.parts)
        self.files = FileEncoder(model, inputs_of(store, run), len(self.columns))

    def predict(
        self, files: Sequence[ImageInput], top: int
    ) -> Iterator[Prediction | UnreadableImageError]:
        """Yield each file's best `top` classes, in order."""
        if type(top) is not int or top < 1:
            raise InputError(f"top should be a whole number from 1 up, not {top!r}")
        for encoded in self.files.encode(files):
            yield from encoded.unreadable
            if not encoded.files:
                continue
            scores = self.scores(encoded.features)
            best = np.argsort(-scores, axis=1, kind="stable")[:, :top]
            ranked = zip(best.tolist(), np.take_along_axis(scores, best, 1).tolist(), strict=True)
            unknown = [None] * len(scores)
            if self.thresholds:
                unknown = self.thresholds.unknown(encoded.features).tolist()
            for file, (labels, values), verdict in zip(encoded.files, ranked, unknown, strict=True):
                path = file if isinstance(file, Path) else None
                names = [self.class_names[label] for label in labels]
                yield Prediction(path, names, values, verdict)

    def scores(self, features: Floats) -> Floats:
        """Return the N x classes scores of N images, given all parts of their features."""
        if isinstance(self.scorer, SessionHead):
            with torch.no_grad():
                on_device = torch.from_numpy(features).to(self.files.encoder.device)
                scores: Floats = self.scorer.scores(on_device).cpu().numpy()
        else:
            scores = self.scorer.scores(features.compress(self.columns, axis=1))
        shape = (len(features), len(self.class_names))
        check_scores(scores, shape, "a prediction", self.stored.classifier)
        return scores


def _final_head(stored: StoredResult, classifier: ImageClassifier, model: Model) -> SessionHead:
    """Load the last session's weights into the model, and return its head."""
    path = session_head.saved_model(stored.run, stored.number)
    saved = checkpoint.read_checkpoint(path)[0] | checkpoint.frozen_tensors(path, model)
    with torch.random.fork_rng(devices=[]):  # a head seeds the generator, which is the caller's
        head = session_head.new_head(model, classifier, len(stored.class_names))
        session_head.restore_head(model, head, saved, stored.sessions, logger.warning)
    return head
