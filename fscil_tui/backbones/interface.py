"""What every backbone offers to a recipe."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fscil_tui.components import Component

if TYPE_CHECKING:
    from torch import nn

Colour = tuple[float, float, float]


class Backbone(Component):
    """A backbone's recipe keys. Subclass it, add fields, and write `build`.

    Import torch inside `build`, so that commands which only read recipes stay quick.
    """

    smallest_image: ClassVar[int] = 1  # the least transform.size that it takes
    library: ClassVar[str] = ""  # the package that builds it, whose version a run records

    @property
    def title(self) -> str:
        """The name that tables show."""
        return self.name

    @property
    def pretrained(self) -> bool | None:
        """Whether its weights have seen images from outside the benchmark.

        Return True or False. Results of a backbone that does not say are ranked apart.
        """
        return None

    def normalisation(self) -> tuple[Colour, Colour] | None:
        """Return the channel means and standard deviations to use, or None for the data set's."""
        return None

    def resolved_weights(self) -> str | None:
        """Return the full name that the weights' short name stands for, for the run's record."""
        return None

    def weight_files(self) -> list[Path]:
        """List the files that identify the weights, if the library renames or invents tensors."""
        return []

    def without_starting_weights(self) -> Self:
        """Return this backbone with no weights to fetch, for when a checkpoint will fill it."""
        return self

    def without_any_weights(self) -> "Backbone":
        """Return this backbone without even frozen weights, for when only its shapes matter."""
        return self.without_starting_weights()

    def for_inference(self, resolved_weights: str | None) -> "Backbone":
        """Return this backbone as a finished run had it, given the weights' recorded name."""
        return self

    @property
    def is_tuned(self) -> bool:
        """Whether `with_tuning` freezes the network, and adds a small part to train."""
        return False

    def with_tuning(self, network: "nn.Module") -> "nn.Module":
        """Return the network that `build` gave, with any parameter-efficient tuning added."""
        return network

    @property
    def has_text(self) -> bool:
        """Whether a run should keep the `text_embeddings` of its classes' names."""
        return False

    def text_embeddings(self, names: list[str]) -> NDArray[np.float32]:
        """Return a row for each class's name, which that class's image features should be near."""
        raise NotImplementedError(f"{type(self).__name__} needs text_embeddings")

    @abstractmethod
    def build(self) -> tuple["nn.Module", int]:
        """Return a module from N x 3 x H x W images to N x D features, and D."""
