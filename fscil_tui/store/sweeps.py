"""The record of a sweep, suite or grid: what it wants, which `evaluation/finding.py` looks up."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, JsonValue, model_validator

from fscil_tui.migration import records as migration
from fscil_tui.store.names import check_name
from fscil_tui.store.records import EvalProtocol, Record, RunInfo

SWEEP_PREFIX = "sweep:"  # tells a sweep from a run of its name, since no name holds a colon

# A record may be someone else's, and a name is a path.
Name = Annotated[str, AfterValidator(check_name)]


class Training(BaseModel):
    """What a stored run must match to serve as one of a cell's runs.

    Attributes:
        identity: The key of its `Identity`.
        runtime: The `runtime` keys that matter, with their values.
        on_images: A digest of its classifier, if that trains on images.
        own_name: What the sweep calls such a run when it makes one.
        created: If the cell took a run of another name, this tells it from a later namesake.
    """

    identity: str
    seed: int
    runtime: dict[str, JsonValue] = {}
    on_images: str | None = None
    own_name: Name
    created: float | None = None


class Cell(BaseModel):
    """A row of a sweep's table: a recipe, its samples, and how they are scored.

    Attributes:
        values: Those of the keys that vary, as they were typed. A recipe is one of them.
        recipe, overrides: As they were typed, without the seeds.
        incremental: All the settings of its classifier.
        runs: One for each sample, as they were found when the sweep was last started.
        trainings: By the names in `runs`. A run without one is meant by its name alone.
        metric_codes: The metrics that a result must have, each with the digest of any plug-in.
    """

    values: dict[str, str]
    recipe: str = ""
    overrides: list[str] = []
    parts: list[str] | None = None  # those of a method that are on, if a suite names them
    dataset: str = ""
    holds_out: bool = False  # whether its recipe has data.hold_out
    incremental: dict[str, JsonValue]
    classifier_code: str | None = None  # as in a result
    runs: list[Name] = Field(min_length=1)
    trainings: dict[Name, Training] = {}
    protocol: EvalProtocol = EvalProtocol()
    metric_codes: dict[str, str | None] = {}

    @property
    def typed_recipe(self) -> str:
        """Return the cell's recipe as it was named on the command line."""
        return self.values.get("recipe", self.recipe)

    @property
    def typed_keys(self) -> dict[str, str]:
        """Its overrides and its swept values, by key."""
        swept = {key: value for key, value in self.values.items() if key != "recipe"}
        return by_key(self.overrides) | swept


class ResolvedClassifier(BaseModel):
    """The settings that a `Scoring`'s overrides give one classifier, on one data set."""

    dataset: str = ""  # blank for any
    below: dict[str, JsonValue]  # the settings of a cell's own classifier
    incremental: dict[str, JsonValue]
    classifier_code: str | None = None


class Scoring(BaseModel):
    """A further way to score all of a sweep's cells, which `eval SWEEP` has asked for."""

    words: list[str]  # of that command, which may name several classifiers
    overrides: list[str]  # those that name this one
    classifiers: list[ResolvedClassifier]
    protocol: EvalProtocol = EvalProtocol()
    metric_codes: dict[str, str | None] = {}
    needs_hold_out: bool = False  # it is part of a grid, which must not see the test images


class Sweep(Record):
    """A named set of cells, and the further ways to score them."""

    name: Name
    kind: Literal["sweep", "suite", "grid"] = "sweep"
    words: list[str]  # its recipes, or its suite, or a grid's run; then its KEY=A,B overrides
    source: str = ""  # a suite, as it was typed
    seeds: int
    cells: list[Cell] = Field(min_length=1)
    scorings: list[Scoring] = Field(default=[])  # the latest is last

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, values: Any) -> Any:
        return migration.sweep(values)

    @property
    def run_names(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell.runs))

    @property
    def own_runs(self) -> list[str]:
        """The runs that a sweep made. The others are the user's, and are only read."""
        return [] if self.kind == "grid" else list(filter(is_named_by_sweep, self.run_names))

    def with_runs(self, find: Callable[[str, Training], str]) -> "Sweep":
        """Return a copy with each run's name replaced by `find(name, training)`."""
        cells = []
        for cell in self.cells:
            names = {name: find(name, each) for name, each in cell.trainings.items()}
            runs = [names.get(name, name) for name in cell.runs]
            trainings = {names[name]: each for name, each in cell.trainings.items()}
            cells.append(cell.model_copy(update={"runs": runs, "trainings": trainings}))
        return self.model_copy(update={"cells": cells})

    def label_of(self, run_name: str, info: RunInfo | None) -> str:
        """Label a run by its swept values and its seed, such as `lr=0.1 seed=2`.

        The classifier is left out, since a run that was reused has its own.
        """
        first, *others = (cell.values for cell in self.cells if run_name in cell.runs)
        shared = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        shared = {k: v for k, v in shared.items() if not k.startswith("incremental.")}
        typed = by_key(info.overrides if info else ())
        seeds = {key: value for key, value in typed.items() if key.endswith("seed")}
        return values_text(shared | seeds)


def by_key(overrides: Sequence[str]) -> dict[str, str]:
    """Parse KEY=VALUE overrides, leaving the values as text."""
    pairs = (override.partition("=") for override in overrides)
    return {key.strip(): value.strip() for key, _, value in pairs}


def values_text(values: Mapping[str, str]) -> str:
    """Abbreviate swept values: recipes and components to names, keys without their section."""
    parts = (
        PurePath(value).name.removesuffix(".yaml")
        if key in ("recipe", "row") or key.endswith(".name")
        else f"{key.partition('.')[2] or key}={value}"
        for key, value in values.items()
    )
    return " ".join(parts)


def is_named_by_sweep(run_name: str) -> bool:
    """Tell whether a run's name has the form that sweeps generate, NAME-HASH-sSEED."""
    return bool(re.fullmatch(r".+-[0-9a-f]{10}-s\d+", run_name))
