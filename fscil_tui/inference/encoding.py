"""Encoding image files a few at a time, so that memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.benchmark import Selection
from fscil_tui.data.images.decoding import UnreadableImageError
from fscil_tui.data.images.prepared import in_parallel
from fscil_tui.inference.images import Decoded, ImageInput, decode
from fscil_tui.store.provenance import Inputs
from fscil_tui.training.device import explaining_exhaustion
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model

FEWEST_AT_ONCE = 64


@dataclass(frozen=True)
class Encoded:
    files: list[ImageInput]
    features: Floats  # a row for each file, as in `digests`
    digests: list[int]
    unreadable: list[UnreadableImageError]


class FileEncoder:
    def __init__(self, model: Model, inputs: Inputs, dimension: int) -> None:
        self.encoder, self.inputs, self.dimension = Encoder(model), inputs, dimension

    def encode(
        self, files: Sequence[ImageInput], *, with_digests: bool = False
    ) -> Iterator[Encoded]:
        """Yield the features in order. The next files are decoded while the model works."""
        batch = self.encoder.batch_size
        at_once = batch * max(1, FEWEST_AT_ONCE // batch)
        keep_aspect = self.encoder.recipe.transform.test_keep_aspect
        work = partial(
            decode, inputs=self.inputs, keep_aspect=keep_aspect, with_digest=with_digests
        )
        outcomes = in_parallel(work, files, files_per_task=16, files_ahead=at_once)
        while chunk := list(islice(outcomes, at_once)):
            images = [each for each in chunk if isinstance(each, Decoded)]
            faults = [each for each in chunk if isinstance(each, UnreadableImageError)]
            with explaining_exhaustion(str(self.encoder.device), "--device cpu"):
                features = self._features(images)
            sources, digests = [each.source for each in images], [each.digest for each in images]
            yield Encoded(sources, features, digests, faults)

    def _features(self, images: list[Decoded]) -> Floats:
        features = np.empty((len(images), self.dimension), dtype=np.float32)
        for shape in {image.pixels.shape for image in images}:
            rows = [row for row, image in enumerate(images) if image.pixels.shape == shape]
            pixels = np.stack([images[row].pixels for row in rows])
            sizes = np.array([images[row].size for row in rows], dtype=float)
            same_shape = Selection(pixels, np.arange(len(rows)), sizes)
            found, _ = self.encoder.encode(same_shape, lambda count: None, first_layer=False)
            features[rows] = found
        return features
