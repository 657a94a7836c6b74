"""A row of a comparison: a result in the store, one of the project's own, or a published one."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Literal

from fscil_tui.evaluation.intervals import Estimates
from fscil_tui.evaluation.setting import Setting
from fscil_tui.evaluation.stored_identity import (
    experiment_of,
    identity_of,
    pretraining_of,
    setting_of,
)
from fscil_tui.recipe.identity import Experiment
from fscil_tui.store.records import Draws, Result
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary

DATASET_TITLES = {"cifar100": "CIFAR-100", "mini_imagenet": "miniImageNet", "cub200": "CUB-200"}


@dataclass(frozen=True)
class Paired:
    against: str
    differences: Estimates | None  # None if the draws are not the same


@dataclass(frozen=True)
class Seeds:
    runs: list[str]
    estimates: Estimates


@dataclass(frozen=True)
class Unpooled:
    """Another row has the same settings, but is no other seed of this one."""

    other: str
    inputs: list[str]  # those that differ


@dataclass(frozen=True)
class Row:
    name: str
    dataset: str
    backbone: str
    accuracy: tuple[float, ...]
    source: str
    venue: str = ""
    notes: tuple[str, ...] = ()
    result: Result | None = None  # for results in the store
    reference: "Row | None" = None  # the published row of the same method
    pretrained: bool | None = False  # None for imported features that do not say
    seed: int = 0
    imported: bool = False
    reproduced: bool = False  # measured by this project, and shipped with it
    setting: Setting | None = None  # these two for results in the store
    experiment: Experiment | None = None
    unpooled: Unpooled | None = None
    paired: Paired | None = None
    seeds: Seeds | None = None

    @property
    def kind(self) -> Literal["run", "reproduced", "published"]:
        if self.result:
            return "run"
        return "reproduced" if self.reproduced else "published"

    @property
    def draws(self) -> Draws | None:
        return self.result.draws if self.result else None

    @property
    def protocol_notes(self) -> list[str]:
        return _protocol_notes(self.result) if self.result else []

    @property
    def last_harmonic_mean(self) -> float | None:
        return self.result.harmonic_mean[-1] if self.result else None

    @property
    def whole(self) -> bool:
        """A base-only result has no mean, last session or drop to set beside the others."""
        return self.result is None or not self.result.base_only

    @property
    def summary(self) -> Summary:
        return Summary.of(self.accuracy, whole=self.whole)

    @property
    def mean(self) -> float | None:
        return self.summary.mean

    @property
    def last(self) -> float | None:
        return self.summary.last

    @property
    def drop(self) -> float | None:
        return self.summary.drop

    def difference(self, measure: str) -> float | None:
        """Ours minus the published `mean`, `last` or `drop`."""
        if self.reference is None or not self.whole:
            return None
        return float(getattr(self, measure) - getattr(self.reference, measure))

    def session_differences(self) -> list[float]:
        published = self.reference.accuracy if self.reference else ()
        return [ours - theirs for ours, theirs in zip(self.accuracy, published, strict=False)]


@cache
def published_rows() -> tuple[Row, ...]:
    text = files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    return tuple(
        Row(
            name=line["method"],
            dataset=line["dataset"],
            backbone=line["backbone"],
            accuracy=tuple(float(v) for key, v in line.items() if key[1:].isdigit() and v),
            source=line["source"],
            venue=line["venue"],
            notes=(line["note"],) if line["note"] else (),
            # CUB-200's protocol starts from ImageNet weights, also where a backbone is not given.
            pretrained="pre-train" in line["backbone"] or line["dataset"] == "cub200",
        )
        for line in csv.DictReader(text.splitlines())
    )


def published_row(dataset: str, name: str | None) -> Row | None:
    return next((r for r in published_rows() if (r.dataset, r.name) == (dataset, name)), None)


def result_row(run: Run, number: int) -> Row:
    (row,) = result_rows(run, [number])
    return row


def result_rows(run: Run, numbers: Iterable[int]) -> Iterator[Row]:
    """What the results share is read once."""
    info, headline = run.info(), run.headline_number()
    identity, own_setting = identity_of(run, info), setting_of(run, info)
    for number in numbers:
        result = run.result(number)
        setting = own_setting.of_result(result)
        paper = published_row(setting.label(), info.published_as)
        yield Row(
            name=run.name if number == headline else f"{run.name}@{number}",
            dataset=setting.label(),
            backbone=info.backbone,
            accuracy=tuple(result.accuracy),
            source="this store, imported" if info.imported else f"this store, seed {info.seed}",
            notes=(
                *(["base session only"] if result.base_only else []),
                *_protocol_notes(result),
                *result.marks,
                *result.warnings,
                *_best_epoch_note(result),
            ),
            result=result,
            reference=paper if paper and _fits(result, paper) else None,
            pretrained=pretraining_of(info),
            seed=info.seed,
            imported=info.imported,
            setting=setting,
            experiment=experiment_of(identity, result),
        )


def by_table(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Rows under their table's label, which spells out the protocol where a name has several.

    A folder of images that was renamed between runs keeps its first name.
    """
    first_names: dict[str, str] = {}
    named: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        setting, images = row.setting, row.experiment.training.images if row.experiment else ""
        if setting and setting.sizes and images and not row.imported:
            setting = replace(setting, dataset=first_names.setdefault(images, setting.dataset))
        named[setting.label() if setting else row.dataset].append(replace(row, setting=setting))
    tables: dict[str, list[Row]] = defaultdict(list)
    for name, members in named.items():
        several = len({row.setting.sizes for row in members if row.setting} - {None}) > 1
        for row in members:
            label = row.setting.label(with_sizes=several) if row.setting else name
            tables[label].append(replace(row, dataset=label))
    return tables


def _fits(result: Result, paper: Row) -> bool:
    return result.base_only or len(result.accuracy) == len(paper.accuracy)


def _protocol_notes(result: Result) -> list[str]:
    notes = []
    if result.hold_out:
        notes.append(f"validation on training images, with {result.hold_out} held-out base classes")
    if draws := result.draws:
        order = " and of the classes' order" if draws.shuffle_classes else ""
        notes.append(
            f"mean of {draws.count:,} draws of the shots{order}, from {draws.pool} images a class"
        )
    return notes


def _best_epoch_note(result: Result) -> list[str]:
    if (best := result.chosen_on_test) is None:
        return []
    return [best_epoch_words(best.epoch, best.accuracy[-1], result.accuracy[-1])]


def best_epoch_words(epoch: int, its_last: float, reported_last: float) -> str:
    return (
        f"chosen on test data, so not a fair result: epoch {epoch} would end at {its_last:.2f} "
        f"({its_last - reported_last:+z.2f})"
    )
