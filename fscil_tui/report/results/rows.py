"""`Row`, the form that every result takes on its way to a table or a figure.

A row holds a stored result, a line of measured.csv or a published result. `pool` turns the rows of
several seeds into one, for every table.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from fscil_tui.data.source import SEED_KEYS
from fscil_tui.evaluation.intervals import Estimate, Estimates, over_seeds
from fscil_tui.evaluation.stored_identity import experiment_of, identity_of, lacking, scored_again
from fscil_tui.metrics import METRICS, MetricLabel
from fscil_tui.recipe.identity import Experiment
from fscil_tui.recipe.idle_keys import ignores_seed
from fscil_tui.report.tables.table import Note
from fscil_tui.setting import Setting
from fscil_tui.store.records import Draws, MetricValues, Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary

Kind = Literal["run", "reproduced", "published"]  # "reproduced" rows ship in measured.csv
Sessions = tuple[float | None, ...]  # the novel classes have no accuracy in session 0
SAMPLES = {
    "seed": "training seeds",
    "data.class_seed": "class orders",
    "data.shot_seed": "draws of the shots",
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
    # These four are set only if the result was chosen by its sweep's name.
    sweep: str | None = None
    cell: int | None = None
    swept: tuple[str, ...] = ()
    in_grid: bool = False  # whether that sweep is a grid on this one run
    _further: dict[str, MetricValues] = field(default_factory=dict, compare=False)

    def further_metrics(self, names: Sequence[str]) -> dict[str, MetricValues]:
        """Those that the result has not kept are measured now, all in one pass."""
        from fscil_tui.evaluation.rescoring import further_metrics  # it imports h5py

        if not self._further.keys() >= set(names):
            self._further.update(further_metrics(self.run, self.number, names))
        return self._further

    @cached_property
    def experiment(self) -> Experiment:
        return experiment_of(identity_of(self.run, self.info), self.result)

    @cached_property
    def with_all_metrics(self) -> Result:
        """The result, or for an earlier release's, the same one as a later `eval` has scored it."""
        if self.result.accuracy_matrix:
            return self.result
        return self.run.result(scored_again(self.run, self.number))

    @property
    def data_seeds(self) -> dict[str, JsonValue]:
        """Those of its class order and its shots, by key, if they are set."""
        settings = self.experiment.training.settings
        return {key: settings[key] for key in SEED_KEYS if key in settings}

    @property
    def ignores_seed(self) -> bool:
        """Whether every seed gives this result, so that seeds are no samples of a spread."""
        is_frozen = self.info.method == "frozen" and self.info.pretrained
        is_given = is_frozen or "checkpoint" in self.experiment.training.files
        return is_given and ignores_seed(str(self.result.incremental.get("name")))


@dataclass(frozen=True)
class Paired:
    """A row minus the row `against`, draw by draw and seed by seed."""

    against: str
    differences: Estimates | None  # None if the draws are not the same
    by_seed: Estimates | None = None  # None unless both have the same seeds


@dataclass(frozen=True)
class Row:
    """One method's accuracy after each session, with what a table says about it."""

    name: str
    kind: Kind
    setting: Setting
    backbone: str
    accuracy: Sessions  # in `metric`
    source: str
    venue: str = ""
    notes: tuple[Note, ...] = ()
    pretrained: bool | None = False  # None if it is not known
    reference: "Row | None" = None  # the published row of the same method
    metric: str = "accuracy"
    further: MetricValues | None = None  # if its metric is one that was asked for
    last_harmonic_mean: float | None = None
    last_novel_only: float | None = None
    seed: int = 0
    origin: Origin | None = None  # for a pool, that of its first seed
    members: "tuple[Row, ...]" = ()  # for a pool, the seeds that it is the mean of

    # A comparison fills in the rest.
    place: int = 0  # among our rows, in the order in which they were named
    siblings: "tuple[Row, ...]" = ()  # under --per-seed, all the seeds of its pool
    paired: Paired | None = None
    unpooled: str = ""  # why it is not a seed of a row with the same settings

    @cached_property
    def dataset(self) -> str:
        """The label of its table."""
        return self.setting.label()

    @property
    def metric_label(self) -> MetricLabel:
        return self.further.label if self.further else METRICS[self.metric]

    @property
    def result(self) -> Result | None:
        return self.origin.result if self.origin else None

    @property
    def draws(self) -> Draws | None:
        return self.result.draws if self.result else None

    @property
    def whole(self) -> bool:
        """Whether it has all sessions. A base-only result has no mean, last session or drop."""
        return self.result is None or not self.result.base_only

    @property
    def each_seed(self) -> "tuple[Row, ...]":
        return self.members or (self,)

    @property
    def origins(self) -> list[Origin]:
        return [each.origin for each in self.each_seed if each.origin]

    @cached_property
    def summary(self) -> Summary:
        if not self.members:
            return Summary.of(self.accuracy, whole=self.whole)
        return Summary(*_means(vars(each.summary).values() for each in self.members))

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
        return None if self.metric_label.is_change else self.summary.drop

    def estimate(self, measure: str) -> Estimate | None:
        """The mean and standard deviation over its seeds of an attribute, such as `last`."""
        return over_seeds(getattr(each, measure) for each in self.each_seed)

    @property
    def has_spread(self) -> bool:
        return bool(self.members or self.draws)

    def spread(self, measure: str) -> float | None:
        """What follows the ±: the standard deviation over seeds, or the interval over draws."""
        if self.members or not self.draws:
            estimate = self.estimate(measure)
            return estimate.std if estimate else None
        has_each_draw = (self.metric, measure) == ("accuracy", "mean")
        return Estimate.of(self.draws.mean).interval if has_each_draw else None

    @cached_property
    def session_spreads(self) -> Sessions:
        """As `spread`, for each session."""
        if self.members:
            sessions = zip(*(each.accuracy for each in self.members), strict=True)
            return tuple(each.std if each else None for each in map(over_seeds, sessions))
        if self.further and self.further.intervals:
            return tuple(self.further.intervals)
        if self.draws and self.origin:
            intervals = (self.origin.with_all_metrics.draws or self.draws).intervals
            return tuple(intervals[self.metric])
        return (None,) * len(self.accuracy)

    @property
    def last_spread(self) -> float | None:
        """That of the last session with a value. An open-set metric has none in the very last."""
        pairs = zip(self.accuracy, self.session_spreads, strict=True)
        return next((spread for value, spread in reversed([*pairs]) if value is not None), None)

    def in_metric(self, metric: str) -> "Row":
        """A stored result's row in another metric, for which no published row exists."""
        if metric == self.metric:
            return self
        if self.members:
            return replace(pool([each.in_metric(metric) for each in self.members]), name=self.name)
        (origin,) = self.origins
        if metric not in METRICS:
            further = origin.further_metrics([metric])[metric]
            values = tuple(further.values)
            return replace(self, accuracy=values, metric=metric, further=further, reference=None)
        if not (accuracy := tuple(getattr(origin.with_all_metrics, metric))):
            raise lacking(origin.run, origin.number, METRICS[metric].words)
        return replace(self, accuracy=accuracy, metric=metric, further=None, reference=None)

    @property
    def matrix(self) -> list[Sessions]:
        """The accuracy matrix, as the mean over its seeds. Empty unless they all have one."""
        matrices = [each.with_all_metrics.accuracy_matrix for each in self.origins]
        if len(matrices) == 1:
            return list(map(tuple, matrices[0]))
        return list(map(_means, zip(*matrices, strict=True))) if all(matrices) else []

    @property
    def samples(self) -> str:
        """What a pool is the mean of, such as `3 training seeds x 2 class orders`."""
        counts = {key: len(set(values)) for key, values in _seeds_by_key(self.members).items()}
        words = [f"{count} {SAMPLES[key]}" for key, count in counts.items() if count > 1]
        if math.prod(counts.values()) == len(self.members):
            return " x ".join(words)
        return f"{len(self.members)} runs, of {' and '.join(words)}"

    def sample_names(self) -> list[str]:
        """What tells a pool's members apart, such as `seed 1` or `class_seed 2, seed 1`."""
        seeds, keys = _seeds_by_key(self.each_seed), varied_data_seeds(self.each_seed)
        return [
            ", ".join(f"{key.removeprefix('data.')} {seeds[key][n]}" for key in (*keys, "seed"))
            for n in range(len(self.each_seed))
        ]

    def minus(self, other: "Row", measure: str) -> float | None:
        return difference(getattr(self, measure), getattr(other, measure))

    def difference(self, measure: str) -> float | None:
        """Ours minus the published `mean`, `last` or `drop`."""
        return self.minus(self.reference, measure) if self.reference else None

    def session_differences(self) -> list[float | None]:
        published = self.reference.accuracy if self.reference else ()
        return list(map(difference, self.accuracy, published))


def pool(seeds: Sequence[Row]) -> Row:
    """The mean of one experiment's seeds, under the first one's name."""
    if len(seeds) == 1:
        return seeds[0]
    harmonic, novel_only = _means((row.last_harmonic_mean, row.last_novel_only) for row in seeds)
    return replace(
        seeds[0],
        accuracy=_means(row.accuracy for row in seeds),
        last_harmonic_mean=harmonic,
        last_novel_only=novel_only,
        notes=_pooled_notes(seeds),
        members=tuple(seeds),
    )


def difference(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or theirs is None else ours - theirs


def best_epoch_note(epoch: int, its_last: float, reported_last: float) -> str:
    return (
        f"chosen on test data, so not a fair result: epoch {epoch} would end at {its_last:.2f} "
        f"({its_last - reported_last:+z.2f})"
    )


def _means(seeds: Iterable[Iterable[float | None]]) -> Sessions:
    estimates = map(over_seeds, zip(*seeds, strict=True))
    return tuple(each.mean if each else None for each in estimates)


def varied_data_seeds(rows: Sequence[Row]) -> list[str]:
    """The keys of the class order and of the shots in which these rows differ."""
    seeds = _seeds_by_key(rows)
    return [key for key in SEED_KEYS if len(set(seeds[key])) > 1]


def _seeds_by_key(rows: Sequence[Row]) -> dict[str, list[str]]:
    seeds = [{"seed": row.seed} | (row.origin.data_seeds if row.origin else {}) for row in rows]
    return {key: [str(each.get(key)) for each in seeds] for key in SAMPLES}


def _pooled_notes(seeds: Sequence[Row]) -> tuple[Note, ...]:
    """Every seed's notes, once. A note that only some seeds have names them."""
    seeds_of_note: dict[Note, list[str]] = defaultdict(list)
    varied = varied_data_seeds(seeds)
    for row in seeds:
        for note in dict.fromkeys(row.notes):
            if note.key not in varied:
                seeds_of_note[note].append(str(row.seed))
    notes = []
    for note, own in seeds_of_note.items():
        which = f"{'seed' if len(own) == 1 else 'seeds'} {', '.join(dict.fromkeys(own))}"
        notes.append(note if len(own) == len(seeds) else note.of_some(which))
    return tuple(notes)
