"""provenance.json: what a run was made from, and with what."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt

from fscil_tui.backbones.interface import Colour
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.store.records import Record, RunReference

WEIGHTS = "starting_weights"  # among the fingerprints


class Inputs(BaseModel):
    """What a model needs to know of its images. A taught run has its parent's."""

    base_classes: PositiveInt
    classes: PositiveInt  # as many as the head was built for
    mean: Colour
    deviation: Colour
    height: PositiveInt  # these two of the array that held the images
    width: PositiveInt
    stretched: bool  # whether images of any shape were stretched to fill it
    shape_is_known: bool = True  # if not, the array was at most that large
    pixel_range: list[float] | None = None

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
        return inputs


class Start(BaseModel):
    """The machine and software of one start or resume. Extra keys describe the step and GPU."""

    model_config = ConfigDict(extra="allow")

    host: str
    device: str
    device_name: str
    precision: str
    threads: int
    versions: dict[str, str]


class TaughtSession(BaseModel):
    """A session that `teach` added to a result."""

    parent: str
    result: int
    folder: str
    classes: list[str]
    shots: int
    test_images: int


class ModelCosts(BaseModel):
    """A model's size, its FLOPs for one image, and its base training time."""

    trainable_parameters: int
    parameters: int
    flops: int
    training_seconds: float | None  # None if the weights were given


class Provenance(Record):
    """What a run was made from. Every field is at its default until the run has loaded its data.

    Attributes:
        fingerprints: Of the data, the shots, the starting weights and any taught images.
        identity: A `recipe.identity.Identity`, which `identity_of` reads.
        data_warnings: What was found wrong with its images or its training. Each result says so.
        starting_accuracy: Of class means on pre-trained starting weights, on base training images.
        model_from: The run that made its model, if it took that. `starts` begins with that run's.
    """

    seed: int | None = None
    shot_seed: int | None = None
    standard_shots: bool | None = None
    fingerprints: dict[str, str] = Field(default={})
    resolved_weights: str | None = None
    identity: dict[str, JsonValue] | None = None
    inputs: Inputs | None = None
    data_warnings: list[str] = Field(default=[])
    starting_accuracy: float | None = None
    costs: ModelCosts | None = None
    starts: list[Start] = Field(default=[])
    model_from: RunReference | None = None
    lessons: list[TaughtSession] = Field(default=[])

    @property
    def images(self) -> str | None:
        """The fingerprint of the data that the run began with."""
        return self.fingerprints.get("data")

    def add_warnings(self, warnings: list[str]) -> None:
        self.data_warnings = list(dict.fromkeys([*self.data_warnings, *warnings]))
