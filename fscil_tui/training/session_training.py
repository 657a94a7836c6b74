"""Sessions that train on images: what each may see, and the state that it leaves to the next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fscil_tui.classifiers.interface import Floats, class_means
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.benchmark import Benchmark, Selection
from fscil_tui.data.protocol import BASE, Ints, class_rows
from fscil_tui.errors import RunError
from fscil_tui.training.checkpoint import weights_of
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model
from fscil_tui.training.stage import Stage
from fscil_tui.transforms import Transform


def give_session_head(model: Model, classifier: ImageClassifier) -> SessionHead:
    """Put the classifier's head in the place of the method's."""
    torch.manual_seed(model.recipe.seed)
    head = classifier.build_head(model.task)
    head.meet_network(model.network())
    model.head = head.to(model.hardware.device)
    return head


def session_stages(
    classifier: ImageClassifier, transform: Transform, benchmark: Benchmark, earlier: Stage | None
) -> list[Stage]:
    """One for each session after the base one. Their rows are right only in number, until the
    exemplars are chosen."""
    labels, sessions = benchmark.train_labels, benchmark.train_sessions
    views, stages = classifier.training_views(transform), list[Stage]()
    for session in range(1, sessions.max() + 1):
        shown = np.flatnonzero((sessions >= BASE) & (sessions < session))
        kept = [shown[rows][: _quota(classifier, len(rows))] for rows in class_rows(labels[shown])]
        rows = np.concatenate([*kept, np.flatnonzero(sessions == session)])
        stages.append(
            Stage(classifier.train, views, rows, earlier=stages[-1] if stages else earlier)
        )
    return stages


class SessionLearner:
    """Hands the head a session's shots and the kept exemplars, and no other training image."""

    def __init__(
        self,
        model: Model,
        classifier: ImageClassifier,
        benchmark: Benchmark,
        on_batch: Callable[[int], None],
    ) -> None:
        self.model, self.classifier, self.head = (
            model,
            classifier,
            give_session_head(model, classifier),
        )
        self._benchmark, self._on_batch = benchmark, on_batch
        self.is_exemplar = torch.zeros(len(benchmark.train_labels), dtype=torch.bool)
        # Each class's mean feature when it arrived, for the diagnostics alone.
        self.prototypes = torch.zeros(model.task.classes, model.feature_width)

    def state(self) -> dict[str, Tensor]:
        own = {"is_exemplar": self.is_exemplar, "prototypes": self.prototypes}
        return weights_of(self.model) | own

    def stage_for(self, planned: Stage, shots: Ints) -> Stage:
        return replace(planned, rows=self._visible(shots))

    @torch.no_grad()
    def begin(self, shots: Ints) -> None:
        head = self.head
        head.old_classes = int(self._benchmark.train_labels[shots].min())
        head.classes = int(self._benchmark.train_labels[shots].max()) + 1
        self._features, labels = self._encoded(self._visible(shots))
        head.begin_session(self.model.network(), self._features, labels)

    @torch.no_grad()
    def end(self, shots: Ints) -> None:
        head, rows = self.head, self._visible(shots)
        labels = self._benchmark.train_labels[rows]
        # The base session does not train here, so its features stand.
        features = self._encoded(rows)[0] if head.old_classes else self._features
        head.end_session(features, torch.tensor(labels, device=features.device))
        means = class_means(features.cpu().numpy(), labels)[head.old_classes - head.classes :]
        self.prototypes[head.old_classes : head.classes] = torch.tensor(means)
        for label in range(head.old_classes, head.classes):
            own = np.flatnonzero(labels == label)
            self.is_exemplar[rows[self._chosen(features[own], own)]] = True

    @torch.no_grad()
    def scores(self, test_rows: Ints) -> Floats:
        return (
            self.head.scores(self._features_of(self._benchmark.test_rows(test_rows))).cpu().numpy()
        )

    def _chosen(self, features: Tensor, own: Ints) -> Ints:
        quota = _quota(self.classifier, len(own))
        if quota in (0, len(own)):
            return own[:quota]
        chosen = self.head.choose_exemplars(features, quota)
        if len(chosen) != quota or len(set(chosen)) != quota:
            raise RunError(f"choose_exemplars must give {quota} different rows, and gave {chosen}")
        return own[chosen]

    def _visible(self, shots: Ints) -> Ints:
        return np.concatenate([np.flatnonzero(self.is_exemplar.numpy()), shots])

    def _encoded(self, rows: Ints) -> tuple[Tensor, Tensor]:
        features = self._features_of(self._benchmark.training_rows(rows))
        return features, torch.tensor(self._benchmark.train_labels[rows], device=features.device)

    def _features_of(self, images: Selection) -> Tensor:
        features, _ = Encoder(self.model).encode(images, self._on_batch, first_layer=False)
        return torch.from_numpy(features).to(self.model.hardware.device)


def _quota(classifier: ImageClassifier, images: int) -> int:
    return images if classifier.exemplars == "all" else min(classifier.exemplars, images)
