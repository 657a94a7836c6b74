"""What a run's model was given: all that using it later needs of the data set."""

from pydantic import BaseModel, PositiveInt

from fscil_tui.backbones.interface import Colour
from fscil_tui.data.benchmark import Benchmark


class Inputs(BaseModel):
    """What a run's model needs to know of its images: `inputs` in provenance.json.

    A taught run has those of the run that made its model.
    """

    base_classes: PositiveInt
    classes: PositiveInt  # as many as the head was built for
    mean: Colour
    deviation: Colour
    height: PositiveInt  # these two of the array that held the images
    width: PositiveInt
    stretched: bool  # whether images of any shape were stretched to fill it
    shape_is_known: bool = True  # if not, the array was at most that large
    pixel_range: list[float] | None = None
    decoded_as_in_0_1: bool = False

    @classmethod
    def of(cls, benchmark: Benchmark) -> "Inputs":
        inputs = cls(
            base_classes=benchmark.base_classes,
            classes=len(benchmark.class_names),
            mean=benchmark.mean,
            deviation=benchmark.deviation,
            height=benchmark.train_images.shape[1],
            width=benchmark.train_images.shape[2],
            stretched=benchmark.train_sizes is not None,
        )
        if files := benchmark.files:
            inputs.pixel_range = list(files.pixel_range) if files.pixel_range else None
            inputs.decoded_as_in_0_1 = files.as_in_0_1
        return inputs
