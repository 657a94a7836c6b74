"""What every data set offers to a recipe."""

import hashlib
import inspect
from abc import abstractmethod
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from fscil_tui.components import (
    BudgetKey,
    Component,
    ProtocolKey,
    Registry,
    RuntimeKey,
    When,
    modules_in,
)
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.facts import BenchmarkFacts
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import arranging
from fscil_tui.data.protocol.validation import validation_split
from fscil_tui.errors import InputError
from fscil_tui.setting import Setting
from fscil_tui.wording import first_few

# YAML reads the name 7 as a number.
BaseClasses = Annotated[int, Field(ge=2)] | Annotated[list[str | int], Field(min_length=2)]
PerSession = PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)]
WAY = "The classes in a session, where the last takes those left; or a list, for uneven sessions."
SHOT = "The training images of each novel class; or a list, with a number for each session."
ORDER = "All classes in the order they arrive, by name or by their number from 0."
ARRANGING_KEYS = ("base_classes", "way", "shot", "class_seed", "class_order")
SEED_KEYS = ("data.class_seed", "data.shot_seed")  # their values are samples, as seeds are
PYCILS_SEED = 1993
_WITH_SEED = When("with data.class_seed", lambda data, _: data.class_seed is not None)


class DataSource(Component):
    """The `data` section of a recipe. Subclass it, add fields, and write `read`.

    Each field is a recipe key; name those that hold paths in `path_keys`. `read` must give the same
    Benchmark for the same keys and files, because a run resumes only on the same fingerprints. It
    raises InputError for bad input, and does not import torch. `load` applies the keys below,
    except those of ARRANGING_KEYS that the subclass declares again, and so applies itself.
    """

    facts: ClassVar[BenchmarkFacts | None] = None  # of a standard benchmark
    # Keys that count only through the images' fingerprint: not as settings, and not as marks.
    fingerprinted_keys: ClassVar[tuple[str, ...]] = ()

    base_classes: ProtocolKey[BaseClasses | None] = Field(
        default=None,
        description="The base session's classes: the first so many, or a list of their names. "
        "For this key, way and shot, null keeps the data set's own.",
    )
    way: ProtocolKey[PerSession | None] = Field(default=None, description=WAY)
    shot: ProtocolKey[PerSession | None] = Field(default=None, description=SHOT)
    base_shot: ProtocolKey[PositiveInt | None] = Field(
        default=None,
        description="Make the base session few-shot too, with so many drawn images of each class.",
    )
    class_seed: ProtocolKey[NonNegativeInt | None] = Field(
        default=None, description="Shuffle all classes with this seed; null keeps their order."
    )
    class_shuffle: Annotated[ProtocolKey[arranging.Shuffle], _WITH_SEED] = Field(
        default="numpy",
        description="How a seed becomes an order. numpy: by NumPy's default generator. pycil: by "
        "its legacy one, as in PyCIL and PILOT.",
    )
    class_order: ProtocolKey[list[str | int] | None] = Field(default=None, description=ORDER)
    sessions_from: ProtocolKey[str | None] = Field(
        default=None,
        min_length=1,
        description="Take the novel classes from this built-in data set, or from this folder.",
    )
    shot_seed: BudgetKey[NonNegativeInt | None] = Field(
        default=None, description="Draw other shots with this seed; null keeps the data set's own."
    )
    base_images: BudgetKey[PositiveInt | None] = Field(
        default=None, description="Keep only the first so many images of each base class."
    )
    spare_images: RuntimeKey[NonNegativeInt | None] = Field(
        default=None,
        description="Of a novel class's training images that are not shots, cache features for so "
        "many, for draws; null takes all.",
    )
    hold_out: ProtocolKey[PositiveInt | None] = Field(
        default=None,
        description="Train and score on the validation protocol, with so many base classes held "
        "out as novel ones.",
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.class_order is not None and (self.class_seed is not None or self.sessions_from):
            raise ValueError("data.class_order cannot go with data.class_seed or sessions_from")
        if self.class_shuffle == "pycil" and (self.class_seed or 0) >= 2**32:
            raise ValueError("data.class_shuffle=pycil needs a data.class_seed below 2**32")
        return self

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return not facts_of(value) if key == "sessions_from" else super().is_path(key, value)

    @property
    def title(self) -> str:
        """The name that tables show."""
        return self.name

    def setting(self, benchmark: Benchmark | None = None) -> Setting:
        """Return the Setting that these keys ask for. `benchmark` tells if the copy is altered."""
        keys = self._arranging_keys()
        if self.sessions_from:
            keys |= {"way": self.way, "shot": self.shot}
        lists = {key: getattr(self, key) for key in ("way", "shot")}
        keys |= {key: value for key, value in lists.items() if isinstance(value, list)}
        base = keys.get("base_classes")
        names = repr(sorted(map(str, base))).encode() if isinstance(base, list) else b""
        return Setting(
            dataset=self.title,
            altered=benchmark.altered[:6] if benchmark and benchmark.altered else None,
            base_classes=len(base) if isinstance(base, list) else base,
            base_list=hashlib.sha256(names).hexdigest()[:4] if names else None,
            base_shot=self.base_shot,
            sessions_from=Path(self.sessions_from).name if self.sessions_from else None,
            way=np.ravel(keys.get("way") or []).tolist(),
            shot=np.ravel(keys.get("shot") or []).tolist(),
            shuffled="class_seed" in keys or "class_order" in keys,
            validation=bool(self.hold_out),
        )

    @property
    def has_own_base_classes(self) -> bool:
        """Whether the base session is the data set's own, as published checkpoints assume."""
        keys = self._arranging_keys()
        return not (self.base_shot or keys.keys() & {"base_classes", "class_seed", "class_order"})

    @abstractmethod
    def read(self, folders: DataFolders) -> Benchmark:
        """Read all the images, with the data set's own assignment of them to sessions."""

    def keep_copy(self, folders: DataFolders) -> None:
        """Remember or copy the data, so that later runs can do without --data."""
        folders.remember()

    def load(self, folders: DataFolders, last_read: "LastRead | None" = None) -> Benchmark:
        """Read the benchmark, and arrange its classes, sessions and shots as these keys ask."""
        if (self.class_seed, self.class_shuffle) == (PYCILS_SEED, "numpy"):
            folders.on_notice(
                f"this is not the order that PyCIL and PILOT mean by the seed {PYCILS_SEED}. For "
                "theirs, add data.class_shuffle=pycil; data.class_order takes any other"
            )
        if self.sessions_from:
            benchmark = self._read_cross_domain(folders)
        else:
            benchmark = self._arranged((last_read or LastRead()).read(self, folders))
        if self.hold_out:
            benchmark = _for_validation(benchmark, self.hold_out)
        # A standard benchmark's flaws are a part of its protocol.
        if self.facts is None or self.sessions_from:
            trainable = benchmark.train_sessions >= protocol.SPARE
            benchmark = without_seen_tests(benchmark, benchmark.digests[0][trainable])
        if self.base_shot:
            seed = 0 if self.shot_seed is None else 1 + self.shot_seed
            benchmark = arranging.with_few_shot_base(benchmark, self.base_shot, seed)
        labels, sessions = benchmark.train_labels, benchmark.train_sessions
        if self.shot_seed is not None:
            sessions = protocol.redraw_shots(labels, sessions, self.shot_seed)
            benchmark = replace(benchmark, standard_shots=False)
            if benchmark.shots_origin is not None:
                origin = f"drawn with data.shot_seed={self.shot_seed}"
                benchmark = replace(benchmark, shots_origin=origin)
        sessions = protocol.limit_per_class(labels, sessions, protocol.BASE, self.base_images)
        sessions = protocol.limit_per_class(labels, sessions, protocol.SPARE, self.spare_images)
        return replace(benchmark, train_sessions=sessions)

    def _arranging_keys(self) -> dict[str, Any]:
        """Return the ARRANGING_KEYS that `load` applies and that differ from the standard."""
        usual = vars(self.facts.layout) if self.facts else {}
        return {
            key: getattr(self, key)
            for key in ARRANGING_KEYS
            if _is_inherited(type(self), key) and getattr(self, key) not in (None, usual.get(key))
        }

    def _arranged(self, benchmark: Benchmark) -> Benchmark:
        """Apply the recipe's class order, base classes, way and shot, if it sets any."""
        if not (keys := self._arranging_keys()):
            return benchmark
        base_classes = keys.get("base_classes", benchmark.base_classes)
        seed = keys.get("class_order", keys.get("class_seed"))
        names = benchmark.class_names
        order, base = arranging.class_order(names, base_classes, seed, self.class_shuffle)
        return arranging.rearranged(benchmark, order, base, keys.get("way"), keys.get("shot"))

    def _read_cross_domain(self, folders: DataFolders) -> Benchmark:
        from fscil_tui.data.protocol.cross_domain import joined

        if self.sessions_from == self.name:
            raise InputError("data.sessions_from names the data set itself; name another")
        keys: dict[str, Any] = {"name": self.sessions_from}
        if folder := self.paths().get("sessions_from"):
            if not folder.is_dir():
                raise InputError(
                    f"data.sessions_from: {folder} is not a folder, nor one of "
                    f"{', '.join(benchmarks())}"
                )
            keys = {"name": "folder", "root": self.sessions_from}
        second = DATA_SOURCES.load(keys["name"])(**keys)
        # Its own novel classes are dropped, so any way and shot will do for them.
        own = self.model_copy(update={"way": 1, "shot": 1})
        first = own._arranged(own.read(folders))
        both = joined(first, second.load(folders), second.title)
        base = first.base_classes
        names = both.class_names[base:]
        novel, _ = arranging.class_order(names, 0, self.class_seed, self.class_shuffle)
        order = [*range(base), *(base + label for label in novel)]
        return arranging.rearranged(both, order, base, self.way, self.shot)


class LastRead:
    """A cache of the benchmark that was read last, for recipes that only rearrange it."""

    def __init__(self) -> None:
        self._kept: dict[str, Benchmark] = {}

    def read(self, source: DataSource, folders: DataFolders) -> Benchmark:
        # Only a built-in benchmark is known to read the same whatever the keys that `load` applies.
        applied = {key for key in DataSource.model_fields if _is_inherited(type(source), key)}
        key = source.model_dump_json(exclude=applied - {"name"} if facts_of(source.name) else None)
        if key not in self._kept:
            self._kept.clear()
            self._kept[key] = source.read(folders)
        return self._kept[key]


DATA_SOURCES: Registry[DataSource] = Registry("fscil_tui.data", modules_in("data/datasets"))


@cache
def facts_of(name: str) -> BenchmarkFacts | None:
    return DATA_SOURCES.load(name).facts if DATA_SOURCES.is_built_in(name) else None


@cache
def benchmarks(*, published: bool = False) -> list[str]:
    """List the built-in benchmarks: first those that papers report on, then by class count."""
    found = ((name, facts) for name in DATA_SOURCES.built_in if (facts := facts_of(name)))
    ranks = sorted((not facts.protocol_from, facts.layout.classes, name) for name, facts in found)
    return [name for is_unpublished, _, name in ranks if not (published and is_unpublished)]


def _is_inherited(source: type[DataSource], key: str) -> bool:
    subclasses = source.__mro__[: source.__mro__.index(DataSource)]
    return not any(key in inspect.get_annotations(each) for each in subclasses)


def _for_validation(benchmark: Benchmark, novel_classes: int) -> Benchmark:
    """Return the validation benchmark, which has no real novel class and no real test image."""
    split = validation_split(benchmark.train_labels, benchmark.train_sessions, novel_classes)
    rows, sizes, names = split.test_rows, benchmark.train_sizes, benchmark.train_names
    digests = benchmark.train_digests
    if files := benchmark.files:
        files = replace(files, test=[files.train[row] for row in rows])
    return replace(
        benchmark,
        files=files,
        class_names=benchmark.class_names[: split.classes],
        train_sessions=split.train_sessions,
        test_images=benchmark.train_images[rows],
        test_labels=benchmark.train_labels[rows],
        test_sizes=None if sizes is None else sizes[rows],
        test_digests=None if digests is None else digests[rows],
        test_names=None if names is None else [names[row] for row in rows],
    )


def without_seen_tests(benchmark: Benchmark, trained_on: protocol.Ints) -> Benchmark:
    """Leave out of the score every test image whose pixel digest is in `trained_on`."""
    test, labels = benchmark.digests[1], benchmark.test_labels
    tested = benchmark.tested_rows()
    seen = np.isin(test[tested], trained_on)
    if not seen.any():
        return benchmark
    untested = np.setdiff1d(labels, labels[tested[~seen]])
    if lost := [benchmark.class_names[label] for label in untested]:
        raise InputError(
            f"every test image of {first_few(lost, 10)} is also a training image; add others"
        )
    rows = tested[seen].tolist()
    names = [benchmark.test_names[row] if benchmark.test_names else f"row {row}" for row in rows]
    warnings = [*benchmark.warnings, left_out_words(names, len(test))]
    left_out = tuple(sorted([*benchmark.left_out, *rows]))
    return replace(benchmark, left_out=left_out, warnings=warnings)


def left_out_words(names: list[str], test_images: int) -> str:
    """Word the notice about test images left out as duplicates of training images."""
    return (
        f"left out {len(names):,} of {test_images:,} test images, for having the pixels of a "
        f"training image: {first_few(names)}"
    )
