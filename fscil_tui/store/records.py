"""The JSON files of a run folder."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from fscil_tui.components import Role
from fscil_tui.errors import InputError, first_problem
from fscil_tui.files import write_text
from fscil_tui.metrics import ACCURACIES, MetricLabel
from fscil_tui.setting import Setting
from fscil_tui.store import FORMAT, check_format
from fscil_tui.store.marks import Mark
from fscil_tui.store.summary import Summary

State = Literal["queued", "running", "stopped", "failed", "died", "done", "damaged"]
LIVE: tuple[State, ...] = ("queued", "running")
IMPORTED = "imported"  # the data set and the method of features that name none


class Record(BaseModel):
    """A JSON file of the store, which carries its format's number."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: int = FORMAT

    @classmethod
    def read(cls, path: Path, migrate: Callable[[Any], Any] = dict) -> Self:
        try:
            values = json.loads(path.read_bytes())
            check_format(values.get("format"), path)
            return cls.model_validate(migrate(values) | {"format": FORMAT})
        except ValidationError as error:
            cause = first_problem(error)
        except OSError as error:
            cause = str(error.strerror)
        except (ValueError, AttributeError):
            cause = "not a JSON object"
        except (LookupError, TypeError):
            cause = "a key is missing or of the wrong type"
        raise InputError(f"{path} is damaged ({cause})")

    def write(self, path: Path, *, durable: bool = True) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n", durable=durable)


class RunReference(BaseModel):
    """Another run, which may have been removed since."""

    run: str
    created: float  # tells it from a later run of the same name


class Parent(RunReference):
    """The result that a taught run went on from."""

    result: int


class RunInfo(Record):
    """run.json: what a run was asked to do, and what tables call it."""

    created: float = Field(ge=0, le=1e11)
    ordinal: int = 0  # how many runs the store held before; picks the run's colour
    source: str
    overrides: list[str] = []
    setting: Setting
    roles: dict[str, Role] = {}  # of its plug-ins' keys, so that marks need not load those
    method: str
    trains: bool = True  # its method's `trains`, which may be a plug-in's
    on_images: str | None = None  # its classifier, if that trains on images
    backbone: str
    pretrained: bool | None = False  # None if its backbone or its import does not say
    imported: bool = False
    published_as: str | None = None
    citations: dict[str, str] = {}  # the BibTeX of its plug-ins, by section
    seed: int
    device: str = "auto"
    data_folder: str | None = None
    base_only: bool = False
    wait_turn: bool = False
    planned: str | None = None  # the key of the identity that a sweep named it after
    model_from: RunReference | None = None  # a run whose model a sweep wants it to take
    parent: Parent | None = None  # only for a run that `teach` made

    @property
    def has_own_data(self) -> bool:
        """Whether its recipe's data set can give its features again."""
        return not (self.imported or self.parent)

    def stopped_after_base(self, result: "Result") -> bool:
        """Whether a result learned only the base session. A taught one may just lack tests."""
        return self.base_only and result.base_only


class Annotations(Record):
    """annotations.json: the user's tags and note, which are no part of a run's identity."""

    tags: list[str] = Field(default=[])
    note: str = ""


class Owner(BaseModel):
    """The process that works on a run. Its start time tells it from a later one with its pid."""

    host: str
    pid: int = Field(gt=0, lt=2**31)
    started: float
    job: str | None = None  # under Slurm, which knows better than the process whether it goes on


class Status(Record):
    """status.json: a summary of the events so far, so that listings need not read those."""

    state: State
    owner: Owner | None = None
    device: str | None = None  # as its own process calls it
    gpu_uuid: str | None = None
    waits_for: list[str] = []  # while it is queued: the `Device.key` of each device that would do
    phase: str = ""
    progress: float = Field(default=0.0, ge=0, le=1)
    epoch: float = 0.0
    epochs: int = 0
    seconds_left: float | None = None
    losses: list[float] = []  # the total, through the training
    loss: float | None = None  # the latest `main_loss`
    training_accuracy: float | None = None
    preview: float | None = None  # the last session's accuracy in the latest preview
    accuracy: list[float] = []
    message: str = ""


class BestEpoch(Record):
    """The epoch with the best last session on the test images. Not a fair result."""

    epoch: int
    accuracy: list[float] = Field(min_length=1)


class Draws(BaseModel):
    """Resampled shots. The result's own accuracies are then means over the draws."""

    model_config = ConfigDict(allow_inf_nan=False)

    seed: int
    shuffle_classes: bool
    # Whether each draw of a plug-in started from the same state of the global random generators.
    rewinds: bool = False
    pool: int  # the fewest images that a class's shots were drawn from
    fingerprint: str  # of the test images, and of every draw's shots and order
    intervals: dict[str, list[float | None]]  # by metric and session: half the 95% interval
    last: list[float] = Field(min_length=2)  # these three hold a value for each draw
    mean: list[float]
    last_harmonic_mean: list[float]

    @property
    def count(self) -> int:
        return len(self.last)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(self.mean), len(self.last_harmonic_mean)} != {self.count}:
            raise ValueError("its lists differ in length")
        if missing := set(ACCURACIES) - set(self.intervals):
            raise ValueError(f"it has no interval for {min(missing)}")
        return self


class EvalProtocol(BaseModel):
    """How `eval` departed from a run's own protocol. Each field is one of its options."""

    draws: int | None = None
    draw_seed: int = 0
    shuffle_classes: bool = False
    way: int | list[int] | None = None
    shot: int | list[int] | None = None
    validation: bool = False  # only as it is asked for; a result has the `hold_out` that it got
    hold_out: int | None = None

    def words(self, metrics: Sequence[str] = ()) -> list[str]:
        """Return the options as command-line arguments."""
        arguments = []
        for name, value in [*self, ("metric", list(metrics))]:
            option = f"--{name.replace('_', '-')}"
            if value is True:
                arguments.append(option)
            elif value:
                text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
                arguments += [option, text]
        return arguments


class MetricValues(BaseModel):
    """The values of a requested `Metric`, with its label so that tables need no plug-in."""

    model_config = ConfigDict(allow_inf_nan=False)

    label: MetricLabel
    values: list[float | None]  # for each session; with draws, the means
    intervals: list[float | None] = []  # with draws
    code: str | None = None  # the digest of its source, unless it is built in


class Scores(Record):
    """What one evaluation measured. Accuracies are percentages, one for each session."""

    base_only: bool = False  # also for a taught run whose last session has no test images
    classes: list[int]
    accuracy: list[float] = Field(min_length=1)
    base_accuracy: list[float]
    novel_accuracy: list[float | None]
    harmonic_mean: list[float | None]
    novel_only_accuracy: list[float | None]
    top5_accuracy: list[float | None] = []
    generalised_accuracy: list[float | None] = []
    forgetting: list[float | None] = []
    backward_transfer: list[float | None] = []
    accuracy_matrix: list[list[float | None]] = []  # row k has sessions 0 to k, after session k
    metrics: dict[str, MetricValues] = {}
    # Whether its sessions trained by shortcuts. Those round differently, which training amplifies.
    shortcuts: bool = False
    warnings: list[str] = []
    seconds: float = 0.0
    session_seconds: float | None = None  # to learn one session after the base one
    kept_bytes: int | None = None
    draws: Draws | None = None
    hold_out: int | None = None  # the number of held-out base classes, under `eval --validation`
    # These two only if either is not the run's own. They are lists only if they were given so.
    way: int | list[int] | None = None
    shot: int | list[int] | None = None

    @property
    def protocol(self) -> EvalProtocol:
        own = EvalProtocol(way=self.way, shot=self.shot, hold_out=self.hold_out)
        if draws := self.draws:
            own.draws, own.draw_seed = draws.count, draws.seed
            own.shuffle_classes = draws.shuffle_classes
        return own

    @property
    def on_own_protocol(self) -> bool:
        return not (self.draws or self.hold_out or self.way or self.shot)

    @property
    def summary(self) -> Summary:
        return Summary.of(self.accuracy, whole=not self.base_only)


class Result(Scores):
    """A run's scores, with the classifier and the setting that they come from."""

    created: float
    incremental: dict[str, JsonValue]
    classifier_code: str | None = None  # the digest of its source, unless it is built in
    citation: str | None = None  # the BibTeX of its classifier, if that is a plug-in
    overrides: list[str] = []
    setting: Setting = Setting()
    marks: list[Mark] = []
    chosen_on_test: BestEpoch | None = None
