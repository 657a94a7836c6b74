"""Classifiers whose sessions go on training the backbone, on images."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, NonNegativeInt

from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel
from fscil_tui.errors import InputError
from fscil_tui.methods.settings import Task
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation, Transform

if TYPE_CHECKING:
    from fscil_tui.classifiers.on_images.head import SessionHead

Exemplars = NonNegativeInt | Literal["all"]
EXEMPLARS = "Earlier images of each class that later sessions may train on. Tables mark replay."
TRAIN = "The training in each session."


class ImageClassifier(Classifier):
    """A classifier that trains on images. Subclass it, add fields, and write `build_head`.

    A session trains on its own shots, and on the `exemplars` that are kept of each earlier class.
    It is given no other image.
    """

    trains: ClassVar[bool] = True  # if false, a session takes no step and calls `after_training`

    train: Train = Field(default=Train(epochs=50, lr=0.01), description=TRAIN)
    exemplars: Exemplars = Field(default=0, description=EXEMPLARS)

    @abstractmethod
    def build_head(self, task: Task) -> "SessionHead":
        """Build the head that replaces the method's once base training is over."""

    def training_views(self, transform: Transform) -> list[Augmentation]:
        """Return the augmentation of each view that a training step gets."""
        return [transform]

    def build(self, model: TrainedModel) -> Learner:
        raise InputError(
            f"incremental.name={self.name} trains the backbone on images in every session, and "
            "here there are only features. To score those as they are, give "
            "incremental.name=class_mean"
        )
