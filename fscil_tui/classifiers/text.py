"""Classifiers that use the text embeddings of the classes' names, from CLIP or its kin."""

import hashlib
from typing import ClassVar

import numpy as np
from pydantic import Field

from fscil_tui.classifiers.class_mean import ClassMeanLearner
from fscil_tui.classifiers.interface import Classifier, Floats, Learner, TrainedModel, l2_normalise
from fscil_tui.classifiers.teen import Teen, TeenLearner
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError

HOW_TO_GET_TEXT = (
    'a CLIP backbone with backbone.projection=true and backbone.text="a photo of a {}."'
)


def text_key(class_name: str) -> str:
    """Return the key of a class's text embedding in `TrainedModel.head`."""
    return f"text.{hashlib.sha256(class_name.encode()).hexdigest()[:16]}"


class ZeroShot(Classifier):
    """CLIP's own classifier (Radford et al., ICML 2021), which learns from no image.

    score_c(x) = cos(x, the text embedding of class c's name)
    """

    uses_seed = False
    needs_text: ClassVar[bool] = True

    def build(self, model: TrainedModel) -> Learner:
        return ZeroShotLearner(model)


class TextBlend(Teen):
    """BiMC (CVPR 2025), without its generated descriptions.

    With t the text embedding, and p the mean of a class's L2-normalised features after TEEN's
    calibration, both of length 1, a class scores by the cosine to

        text_share t + (1 - text_share) p
    """

    needs_text: ClassVar[bool] = True

    text_share: float = Field(
        default=0.65, ge=0, le=1, description="The text's weight in a prototype, from 0 to 1."
    )

    def build(self, model: TrainedModel) -> Learner:
        return TextBlendLearner(model, self)


class ZeroShotLearner(ClassMeanLearner):
    def set_class_names(self, names: list[str]) -> None:
        self.names = names

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Floats]:
        return list(_class_texts(self.model, self.names, labels))


class TextBlendLearner(TeenLearner):
    settings: TextBlend

    def set_class_names(self, names: list[str]) -> None:
        self.names = names

    def fit_base(self, features: Floats, labels: Ints) -> None:
        super().fit_base(self.embed(features), labels)

    def compute_prototypes(self, features: Floats, labels: Ints) -> list[Floats]:
        images = np.array(super().compute_prototypes(self.embed(features), labels))
        share, texts = self.settings.text_share, _class_texts(self.model, self.names, labels)
        return list(l2_normalise(share * texts + (1 - share) * images))


def _class_texts(model: TrainedModel, names: list[str], labels: Ints) -> Floats:
    """Return the L2-normalised text embedding of each class in `labels`, by ascending label."""
    keys = [text_key(names[label]) for label in np.unique(labels)]
    if not model.head.keys() >= set(keys):
        raise InputError(f"these features come without text embeddings; run {HOW_TO_GET_TEXT}")
    texts = np.array([model.head[key] for key in keys])
    if [texts.shape[1]] != list(model.parts.values()):
        raise InputError(
            "text is compared with the backbone's own embedding alone; choose that with "
            "incremental.parts"
        )
    return l2_normalise(texts)
