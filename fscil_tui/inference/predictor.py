"""A run's model and a result's classifier together: from image files to classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fscil_tui.classifiers.interface import Floats, Learner
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.decoding import UnreadableImageError
from fscil_tui.data.wording import printable
from fscil_tui.errors import InputError
from fscil_tui.evaluation.protocol import check_scores
from fscil_tui.evaluation.sessions import part_columns
from fscil_tui.inference.encoding import FileEncoder
from fscil_tui.inference.learned import Learned, Warn
from fscil_tui.inference.loading import Precision


@dataclass(frozen=True)
class Prediction:
    path: Path
    classes: list[str]  # the best first
    scores: list[float]

    def as_json(self) -> dict[str, Any]:
        return {"path": printable(self.path), "classes": self.classes, "scores": self.scores}


class Predictor:
    def __init__(self, learned: Learned, device: str, precision: Precision, warn: Warn) -> None:
        self.learned, self.class_names = learned, learned.class_names
        self.files = FileEncoder(learned, device, precision, warn)
        self.columns = part_columns(learned.features.model.parts, learned.classifier.parts)
        self.scorer: Learner | SessionHead
        if isinstance(learned.classifier, ImageClassifier):
            head = self.files.encoder.model.head
            assert isinstance(head, SessionHead)
            self.scorer = head
            self.columns = np.ones(self.files.dimension, dtype=bool)
        else:
            self.scorer = learned.learner()

    def predict(
        self, files: Sequence[Path], top: int
    ) -> Iterator[Prediction | UnreadableImageError]:
        """Predictions come in the files' order. `top` may exceed the number of classes."""
        if type(top) is not int or top < 1:
            raise InputError(f"top should be a whole number from 1 up, not {top!r}")
        for encoded in self.files.encode(files):
            yield from encoded.unreadable
            if not encoded.files:
                continue
            scores = self.scores(encoded.features)
            best = np.argsort(-scores, axis=1, kind="stable")[:, :top]
            ranked = zip(best.tolist(), np.take_along_axis(scores, best, 1).tolist(), strict=True)
            for file, (labels, values) in zip(encoded.files, ranked, strict=True):
                yield Prediction(file, [self.class_names[label] for label in labels], values)

    def scores(self, features: Floats) -> Floats:
        """From all parts of N images' features to N x classes."""
        if isinstance(self.scorer, SessionHead):
            with torch.no_grad():
                on_device = torch.from_numpy(features).to(self.files.encoder.device)
                scores: Floats = self.scorer.scores(on_device).cpu().numpy()
        else:
            scores = self.scorer.scores(features.compress(self.columns, axis=1))
        shape = (len(features), len(self.class_names))
        check_scores(scores, shape, "a prediction", self.learned.classifier.name)
        return scores
