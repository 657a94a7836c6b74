"""`Row`, the form that every result takes on its way to a table or a figure.

A `PublishedRow` is a paper's line. A `SeedRow` is one stored result, or one line of measured.csv.
`pool` averages several seed rows into a `PooledRow`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal, Self

from pydantic import JsonValue

from fscil_tui.classifiers import ignores_seed
from fscil_tui.data.source import SEED_KEYS
from fscil_tui.evaluation.intervals import Estimate, Sampled, Spread, over_seeds
from fscil_tui.evaluation.stored_identity import (
    experiment_of,
    identity_of,
    missing_record_error,
)
from fscil_tui.metrics import DRAWN, METRICS, MetricLabel
from fscil_tui.recipe.identity import Experiment
from fscil_tui.report.labels import Label
from fscil_tui.report.table import Note
from fscil_tui.setting import Setting
from fscil_tui.store.records import Draws, MetricValues, Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary

Kind = Literal["run", "reproduced", "published"]  # "reproduced" rows ship in measured.csv
Sessions = tuple[float | None, ...]  # the novel classes have no accuracy in session 0
DRAWS = "draws"  # the key of the note that a result is a mean over draws
SAMPLES = {
    "seed": Sampled.SEEDS,
    "data.class_seed": Sampled.CLASS_ORDERS,
    "data.shot_seed": Sampled.SHOT_SEEDS,
}


@dataclass(frozen=True)
class Origin:
    """The stored result behind a row, with the recipe and the overrides as they were typed."""

    run: Run
    info: RunInfo
    number: int
    result: Result
    setting: Setting  # before a table adds to its label
    recipe: str
    overrides: dict[str, str]
    # These five are set only if the result was chosen by its sweep's name.
    sweep: str | None = None
    cell: int | None = None
    swept: tuple[str, ...] = ()
    in_grid: bool = False  # whether that sweep is a grid on this one run
    parts: tuple[str, ...] | None = None  # the method's parts that are on, if a suite names any
    _further: dict[str, MetricValues] = field(default_factory=dict, compare=False)

    def further_metrics(self, names: Sequence[str]) -> dict[str, MetricValues]:
        """Return metrics by name, measuring in one pass any that the result has not kept."""
        from fscil_tui.evaluation.rescoring import further_metrics  # it imports h5py

        if not self._further.keys() >= set(names):
            self._further.update(further_metrics(self.run, self.number, names))
        return self._further

    @cached_property
    def experiment(self) -> Experiment:
        return experiment_of(identity_of(self.run, self.info), self.result)

    @cached_property
    def data_seeds(self) -> dict[str, JsonValue]:
        """The seeds of the class order and of the shots, by key, if they are set."""
        settings = self.experiment.training.settings
        return {key: settings[key] for key in SEED_KEYS if key in settings}

    @property
    def ignores_seed(self) -> bool:
        """Whether every seed gives this result, so that seeds are no samples of a spread."""
        is_frozen = not self.info.trains and self.info.pretrained
        is_given = is_frozen or "checkpoint" in self.experiment.training.files
        return is_given and ignores_seed(str(self.result.incremental.get("name")))


@dataclass(frozen=True, kw_only=True)
class Row:
    """One method's accuracy after each session, with what a table says about it."""

    label: Label
    setting: Setting
    backbone: str
    accuracy: Sessions  # in `metric`
    source: str
    notes: tuple[Note, ...] = ()
    pretrained: bool | None = False  # None if it is not known
    reference: "PublishedRow | None" = None  # the published row of the same method
    place: int = 0  # among our rows, in the order in which they were named

    @property
    def each_seed(self) -> "tuple[SeedRow, ...]":
        """The seed rows that this row averages. A published row has none."""
        return ()

    @property
    def key(self) -> Hashable:
        """The row's identity, whatever it is called and whichever metric it shows."""
        return tuple(each.key for each in self.each_seed)

    @property
    def name(self) -> str:
        return str(self.label)

    def called(self, name: str) -> Self:
        """Return a copy of the row with another name."""
        return replace(self, label=Label(name))

    @property
    def kind(self) -> Kind:
        return "run" if self.origin else "reproduced" if self.each_seed else "published"

    @property
    def venue(self) -> str:
        return ""

    @property
    def members(self) -> "tuple[SeedRow, ...]":
        """The seed rows of a pool, or none unless there are several."""
        return self.each_seed if len(self.each_seed) > 1 else ()

    @property
    def origin(self) -> Origin | None:
        """The stored result behind the row, or behind a pool's first seed."""
        return self.each_seed[0].stored if self.each_seed else None

    @property
    def seed(self) -> int:
        return self.each_seed[0].training_seed

    @property
    def metric(self) -> str:
        return self.each_seed[0].shown_metric if self.each_seed else "accuracy"

    @property
    def last_harmonic_mean(self) -> float | None:
        return _mean(each.harmonic_mean for each in self.each_seed)

    @property
    def last_novel_only(self) -> float | None:
        return _mean(each.novel_only for each in self.each_seed)

    @cached_property
    def dataset(self) -> str:
        """The label of the row's table, which names the data set and any change of protocol."""
        return self.setting.label()

    @property
    def metric_label(self) -> MetricLabel:
        further = self.each_seed and self.each_seed[0].further
        return further.label if further else METRICS[self.metric]

    @property
    def result(self) -> Result | None:
        return self.origin.result if self.origin else None

    @property
    def draws(self) -> Draws | None:
        return self.result.draws if self.result else None

    @property
    def whole(self) -> bool:
        """Whether the row has all sessions. A base-only result has no mean, last or drop."""
        return self.result is None or not self.result.base_only

    @property
    def origins(self) -> list[Origin]:
        """Return the stored results behind the row, one for each seed."""
        return [each.stored for each in self.each_seed if each.stored]

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.accuracy, whole=self.whole)

    @property
    def first(self) -> float | None:
        return self.summary.first

    @property
    def mean(self) -> float | None:
        return self.summary.mean

    @property
    def last(self) -> float | None:
        return self.summary.last

    @property
    def drop(self) -> float | None:
        """Return the first session minus the last, unless the metric is itself a change."""
        return None if self.metric_label.is_change else self.summary.drop

    @property
    def averaged(self) -> Spread | None:
        """What the row's ± is over, such as seeds or draws, if it has one."""
        return None

    def estimate(self, measure: str) -> Estimate | None:
        """Return the estimate of an attribute such as `last`, whose `plus_minus` tables show."""
        return over_seeds([getattr(self, measure)])

    def spread(self, measure: str) -> float | None:
        """Return the ± of a summary such as 'last' or 'mean', over seeds or draws."""
        return estimate.plus_minus if (estimate := self.estimate(measure)) else None

    @property
    def session_spreads(self) -> Sessions:
        """Return each session's ±, or None where it has none."""
        return (None,) * len(self.accuracy)

    @property
    def last_spread(self) -> float | None:
        """The ± of the last session with a value. Open-set metrics have none in the very last."""
        pairs = zip(self.accuracy, self.session_spreads, strict=True)
        return next((spread for value, spread in reversed([*pairs]) if value is not None), None)

    def in_metric(self, metric: str) -> Self:
        """Return the row in another metric. A published row stays as it is."""
        return self

    @property
    def matrix(self) -> list[Sessions]:
        """The accuracy matrix, as the mean over its seeds. Empty unless they all have one."""
        matrices = [each.result.accuracy_matrix for each in self.origins]
        if len(matrices) == 1:
            return list(map(tuple, matrices[0]))
        return list(map(_means, zip(*matrices, strict=True))) if all(matrices) else []

    def minus(self, other: "Row", measure: str) -> float | None:
        return difference(getattr(self, measure), getattr(other, measure))

    def difference(self, measure: str) -> float | None:
        """Return this row's `mean`, `last` or `drop` minus that of its published row."""
        return self.minus(self.reference, measure) if self.reference else None

    def session_differences(self) -> list[float | None]:
        """Return this row minus its method's published row, session by session."""
        published = self.reference.accuracy if self.reference else ()
        return list(map(difference, self.accuracy, published))


@dataclass(frozen=True, kw_only=True)
class PublishedRow(Row):
    method: str  # the method's name in that paper
    published_in: str = ""

    @property
    def key(self) -> Hashable:
        return self.dataset, self.method

    @property
    def venue(self) -> str:
        return self.published_in


@dataclass(frozen=True, kw_only=True)
class SeedRow(Row):
    """One result of one run, which is the mean over its draws if it has any."""

    training_seed: int
    harmonic_mean: float | None  # these two are of the last session
    novel_only: float | None
    stored: Origin | None = None  # a line of measured.csv has none
    shown_metric: str = "accuracy"
    further: MetricValues | None = None  # if that metric is one that was asked for
    siblings: "tuple[SeedRow, ...]" = ()  # under --per-seed, all the seeds of its pool

    @property
    def each_seed(self) -> "tuple[SeedRow, ...]":
        return (self,)

    @property
    def key(self) -> Hashable:
        if self.stored:
            return self.stored.run.name, self.stored.number
        return self.dataset, self.training_seed, self.accuracy

    @property
    def averaged(self) -> Spread | None:
        return Spread.of_draws(self.draws) if self.draws else None

    def estimate(self, measure: str) -> Estimate | None:
        if self.draws and self.metric == "accuracy" and measure in DRAWN:
            drawn = Estimate.of(getattr(self.draws, measure), self.averaged)
            return replace(drawn, mean=getattr(self, measure) or 0.0)
        return super().estimate(measure)

    @property
    def session_spreads(self) -> Sessions:
        if self.further and self.further.intervals:
            return tuple(self.further.intervals)
        if self.draws and self.stored:
            return tuple(self.draws.intervals[self.metric])
        return super().session_spreads

    def in_metric(self, metric: str) -> Self:
        if metric == self.metric:
            return self
        (origin,), further = self.origins, None
        if metric not in METRICS:
            further = origin.further_metrics([metric])[metric]
            values = tuple(further.values)
        elif not (values := tuple(getattr(origin.result, metric))):
            raise missing_record_error(origin.run, origin.number, METRICS[metric].words)
        return replace(self, accuracy=values, shown_metric=metric, further=further, reference=None)


@dataclass(frozen=True, kw_only=True)
class PooledRow(Row):
    """The mean of several runs of one experiment, or of a sweep's cell."""

    seeds: tuple[SeedRow, ...]

    @property
    def each_seed(self) -> tuple[SeedRow, ...]:
        return self.seeds

    @cached_property
    def summary(self) -> Summary:
        return Summary(*_means(vars(each.summary).values() for each in self.seeds))

    @cached_property
    def averaged(self) -> Spread:
        return spread_over(self.seeds)

    def estimate(self, measure: str) -> Estimate | None:
        return over_seeds((getattr(each, measure) for each in self.seeds), self.averaged)

    @cached_property
    def session_spreads(self) -> Sessions:
        sessions = zip(*(each.accuracy for each in self.seeds), strict=True)
        return tuple(each.std if each else None for each in map(over_seeds, sessions))

    def in_metric(self, metric: str) -> Self:
        if metric == self.metric:
            return self
        seeds = tuple(each.in_metric(metric) for each in self.seeds)
        accuracy = _means(each.accuracy for each in seeds)
        return replace(self, seeds=seeds, accuracy=accuracy, reference=None)


def pool(seeds: Sequence[SeedRow]) -> Row:
    """Average one experiment's seeds into a row, under the first one's name."""
    if len(seeds) == 1:
        return seeds[0]
    shared = {each.name: getattr(seeds[0], each.name) for each in fields(Row)}
    shared |= {"accuracy": _means(row.accuracy for row in seeds), "notes": _pooled_notes(seeds)}
    return PooledRow(**shared, seeds=tuple(seeds))


def spread_over(seeds: Sequence[SeedRow]) -> Spread:
    """Describe a standard deviation over these runs, by the kinds of seed that they vary."""
    counts = ((SAMPLES[key], len(set(own))) for key, own in seeds_by_key(seeds).items())
    return Spread(tuple(each for each in counts if each[1] > 1), len(seeds), is_interval=False)


def difference(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or theirs is None else ours - theirs


def best_epoch_note(epoch: int, its_last: float, reported_last: float) -> str:
    return (
        f"chosen on test data, so not a fair result: epoch {epoch} would end at {its_last:.2f} "
        f"({its_last - reported_last:+z.2f})"
    )


def _mean(values: Iterable[float | None]) -> float | None:
    return estimate.mean if (estimate := over_seeds(values)) else None


def _means(seeds: Iterable[Iterable[float | None]]) -> Sessions:
    return tuple(map(_mean, zip(*seeds, strict=True)))


def varied_data_seeds(rows: Sequence[Row]) -> list[str]:
    """Return the keys of the class-order and shot seeds that differ among these rows."""
    seeds = seeds_by_key(rows)
    return [key for key in SEED_KEYS if len(set(seeds[key])) > 1]


def seeds_by_key(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Return every row's value of each kind of seed in SAMPLES."""
    seeds = [{"seed": row.seed} | (row.origin.data_seeds if row.origin else {}) for row in rows]
    return {key: [str(each.get(key)) for each in seeds] for key in SAMPLES}


def sample_names(rows: Sequence[Row]) -> list[str]:
    """Name a pool's members by their seeds, such as `seed 1` or `class_seed 2, seed 1`."""
    seeds, keys = seeds_by_key(rows), varied_data_seeds(rows)
    return [
        ", ".join(f"{key.removeprefix('data.')} {seeds[key][n]}" for key in (*keys, "seed"))
        for n in range(len(rows))
    ]


def _pooled_notes(seeds: Sequence[Row]) -> tuple[Note, ...]:
    """Merge the seeds' notes without repeats. A note that only some seeds have names them."""
    seeds_of_note: dict[Note, list[str]] = defaultdict(list)
    varied = varied_data_seeds(seeds)
    # The note on the draws gives the fewest images that any class's shots came from.
    fewest = min(seeds, key=lambda row: row.draws.pool if row.draws else 0)
    on_draws = next((note for note in fewest.notes if note.key == DRAWS), None)
    for row, name in zip(seeds, sample_names(seeds), strict=True):
        for note in dict.fromkeys(row.notes):
            if note.key not in varied:
                own = on_draws if on_draws and note.key == DRAWS else note
                seeds_of_note[own].append(name if varied else str(row.seed))
    notes = []
    for note, names in seeds_of_note.items():
        plain = f"{'seed' if len(names) == 1 else 'seeds'} {', '.join(names)}"
        which = " and ".join(names) if varied else plain
        notes.append(note if len(names) == len(seeds) else note.of_some(which))
    return tuple(notes)
