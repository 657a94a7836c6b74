"""A row of a comparison: a result in the store, one of the project's own, or a published one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal

from fscil_tui.evaluation.intervals import Estimates, over_draws
from fscil_tui.evaluation.setting import Setting
from fscil_tui.evaluation.stored_identity import (
    experiment_of,
    identity_of,
    pretraining_of,
    setting_of,
)
from fscil_tui.recipe.identity import Experiment
from fscil_tui.report.published_files import DATASET_TITLES as DATASET_TITLES
from fscil_tui.report.published_files import read_published
from fscil_tui.store.records import Draws, Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary
from fscil_tui.store.sweeps import is_named_by_sweep

Sessions = Sequence[float | None]  # the novel classes have no accuracy in session 0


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
class Spreads:
    """What follows the ± of each of a row's numbers."""

    count: int  # of seeds or draws
    sessions: tuple[float | None, ...]
    mean: float | None = None
    last: float | None = None
    drop: float | None = None

    @classmethod
    def over_seeds(cls, seeds: Sequence[Sessions], *, whole: bool = True) -> "Spreads | None":
        """Sample standard deviations. One seed has none."""
        if len(seeds) < 2:
            return None
        summaries = [Summary.of(each, whole=whole) for each in seeds]
        return cls(
            count=len(seeds),
            sessions=tuple(map(_deviation, zip(*seeds, strict=True))),
            mean=_deviation([each.mean for each in summaries]),
            last=_deviation([each.last for each in summaries]),
            drop=_deviation([each.drop for each in summaries]),
        )


@dataclass(frozen=True)
class Origin:
    """Where a result lies, and the words that asked for it."""

    run: Run
    number: int
    recipe: str
    settings: dict[str, str]  # the overrides, as they were typed
    named_by_sweep: bool = False
    sweep: str | None = None  # these three only if it was chosen by its sweep's name
    cell: int | None = None
    swept: tuple[str, ...] = ()


@dataclass(frozen=True)
class Row:
    name: str
    dataset: str
    backbone: str
    accuracy: tuple[float | None, ...]  # in the metric
    source: str
    venue: str = ""
    notes: tuple[str, ...] = ()
    result: Result | None = None  # for results in the store; of several seeds, the first
    reference: "Row | None" = None  # the published row of the same method
    pretrained: bool | None = False  # None for imported features that do not say
    seed: int = 0
    imported: bool = False
    reproduced: bool = False  # measured by this project, and shipped with it
    setting: Setting | None = None  # these three for results in the store
    experiment: Experiment | None = None
    origin: Origin | None = None
    metric: str = "accuracy"
    members: "tuple[Row, ...]" = ()  # the seeds that it is the mean of
    deviations: Spreads | None = None  # over those
    place: int = 0  # among our rows, in the order in which they were named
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
    def each_seed(self) -> "tuple[Row, ...]":
        return self.members or (self,)

    @property
    def origins(self) -> list[Origin]:
        return [each.origin for each in self.each_seed if each.origin]

    @property
    def spreads(self) -> Spreads | None:
        """Standard deviations over its seeds, or else the 95% intervals over its draws."""
        if self.deviations or self.draws is None:
            return self.deviations
        sessions = tuple(self.draws.intervals[self.metric])
        mean = over_draws(self.draws)["mean"].interval if self.metric == "accuracy" else None
        return Spreads(self.draws.count, sessions, mean, sessions[-1])

    def in_metric(self, metric: str) -> "Row":
        """For a result in the store. Published rows have no other metric to set it against."""
        if metric == self.metric:
            return self
        accuracy = tuple(getattr(self.result, metric))
        return replace(self, accuracy=accuracy, metric=metric, reference=None)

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

    @cached_property
    def summary(self) -> Summary:
        if not self.members:
            return Summary.of(self.accuracy, whole=self.whole)
        # Seed by seed, as a sweep's table does, so that the two round alike.
        seeds = (astuple(each.summary) for each in self.members)
        return Summary(*map(mean_over_seeds, zip(*seeds, strict=True)))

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
        return self.minus(self.reference, measure) if self.reference else None

    def minus(self, other: "Row", measure: str) -> float | None:
        return _minus(getattr(self, measure), getattr(other, measure))

    def session_differences(self) -> list[float | None]:
        return list(map(_minus, self.accuracy, self.reference.accuracy if self.reference else ()))


@cache
def published_rows() -> tuple[Row, ...]:
    return tuple(rows_in(Path(__file__).with_name("published.csv")))


def rows_in(path: Path) -> list[Row]:
    """From published.csv, or a user's file with its columns."""
    return [
        Row(
            name=line.method,
            dataset=line.dataset,
            backbone=line.backbone,
            accuracy=line.accuracy,
            source=line.source,
            venue=line.venue,
            notes=(line.note,) if line.note else (),
            pretrained=line.pretrained,
        )
        for line in read_published(path)
    ]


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
            origin=Origin(
                run, number, info.source, _settings(info, result), is_named_by_sweep(run.name)
            ),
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


def mean_over_seeds(each_seed: Sessions) -> float | None:
    values = [value for value in each_seed if value is not None]
    return fmean(values) if values else None


def settings_in(overrides: Iterable[str]) -> dict[str, str]:
    pairs = (word.partition("=") for word in overrides)
    return {key.strip(): value.strip() for key, _, value in pairs}


def _settings(info: RunInfo, result: Result) -> dict[str, str]:
    of_run, of_result = settings_in(info.overrides), settings_in(result.overrides)
    if "incremental.name" in of_result:
        of_run = {key: value for key, value in of_run.items() if not key.startswith("incremental")}
    return of_run | of_result


def _minus(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or theirs is None else ours - theirs


def _deviation(each_seed: Sessions) -> float | None:
    values = [value for value in each_seed if value is not None]
    return stdev(values) if len(values) > 1 else None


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
