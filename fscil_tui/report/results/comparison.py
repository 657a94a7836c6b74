"""`Comparison`: our results among the published ones, with their numbers and notes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from fscil_tui.evaluation.intervals import Sampled, Spread
from fscil_tui.evaluation.setting import title_of
from fscil_tui.metrics import ACCURACIES, METRICS, MetricLabel
from fscil_tui.report.results.columns import SUMMARIES, Column
from fscil_tui.report.results.pairing import Paired, outcomes_sentences, pairs_in
from fscil_tui.report.results.pooling import unpooled_sentences
from fscil_tui.report.rows import Kind, Row, difference
from fscil_tui.report.table import Entry, Note, ranked
from fscil_tui.setting import Setting
from fscil_tui.wording import in_words

EPOCHS_CAVEAT = (
    "Runs report their last epoch. The code of CLOM, CEC, FACT, SAVC, TEEN and NC-FSCIL keeps the "
    "epoch that scores best on the test images."
)
BACKBONES_CAVEAT = "Backbones differ; a blank one was not checked."
LAST_EPOCH = (
    "Our rows are of the last epoch; a published one may be of the best on the test images."
)
CAVEAT = f"{EPOCHS_CAVEAT} {BACKBONES_CAVEAT}"
BACKBONE_KINDS = {
    None: "pre-training not stated",
    True: "pre-trained backbones",
    False: "from scratch",
}
HOW_TO_RANK = (
    "To rank these, say whether they are pre-trained: in the column `pretrained` of --rows, with "
    "--pretrained or --from-scratch on import, or in a plug-in's backbone."
)
ONLY_ACCURACY = "These gains are not tested. Without --metric, those on all classes are."
COMPARED = ("mean", "last")  # the measures that differences and gains are of


@dataclass(frozen=True)
class Comparison:
    """The rows of one data set and one kind of backbone."""

    setting: Setting
    rows: list[Row]
    gain_of: Row | None = None  # ours, if the last columns are its gain over each row
    against: Row | None = None  # if the last columns are each row's gain over it
    columns: Sequence[Column] = ()  # in the place of the sessions
    is_ablation: bool = False  # whether ticks and values take the place of the rows' names
    titles: Mapping[str, str] = field(default_factory=dict)  # what --label calls keys and parts

    @property
    def dataset(self) -> str:
        return self.setting.label()

    @property
    def pretrained(self) -> bool | None:
        return self.rows[0].pretrained if self.rows else False

    @property
    def metric(self) -> str:
        return self.rows[0].metric if self.rows else "accuracy"

    @property
    def metric_label(self) -> MetricLabel:
        return self.rows[0].metric_label if self.rows else METRICS["accuracy"]

    @property
    def has_gains(self) -> bool:
        return bool(self.gain_of or self.against)

    @property
    def subject(self) -> str:
        """Return the data set's title, with the kind of backbone unless it is from scratch."""
        name = title_of(self.setting)
        return name if self.pretrained is False else f"{name}, {BACKBONE_KINDS[self.pretrained]}"

    @property
    def measure(self) -> str:
        if not self.columns:
            return f"{self.metric_label.with_unit} after each session"
        is_accuracy = all(each.key in (*SUMMARIES, *ACCURACIES) for each in self.columns)
        return "accuracy (%)" if is_accuracy else "results"

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.measure}"

    @property
    def summaries(self) -> tuple[str, ...]:
        """The measures whose columns follow the sessions."""
        return ("mean",) if self.metric_label.is_change else ("mean", "drop")

    @cached_property
    def sessions(self) -> int:
        return max((len(row.accuracy) for row in self.rows), default=0)

    @property
    def first_session(self) -> int:
        """The first session with a number, which is 1 for the metrics of the novel classes."""
        return 1 if self.rows and self.rows[0].accuracy[0] is None else 0

    @cached_property
    def has_differences(self) -> bool:
        """Whether to show Δ. It needs its published row in the table, and a gain replaces it."""
        shown = {row.accuracy for row in self.rows if row.kind == "published"}
        differing = any(row.reference and row.reference.accuracy in shown for row in self.rows)
        return differing and not (self.has_gains or self.columns)

    def only(self, kinds: Collection[Kind]) -> "Comparison":
        return replace(self, rows=[row for row in self.rows if row.kind in kinds])

    def gain(self, row: Row, measure: str) -> float | None:
        """Return the gain in `measure` of `gain_of` over `against`; `row` stands in if unset."""
        values = (getattr(each, measure) for each in (self.gain_of or row, self.against or row))
        return self._gain(row, *values, lower=self.metric_label.lower_is_better)

    def column_gain(self, row: Row, column: Column) -> float | None:
        values = map(column.value, (self.gain_of or row, self.against or row))
        return self._gain(row, *values, lower=column.lower_is_better(self.rows))

    def _gain(self, row: Row, *values: float | None, lower: bool) -> float | None:
        """Subtract the two values so that positive is better, also where less is better."""
        if not self.has_gains or row.key == (self.gain_of or self.against or row).key:
            return None
        return difference(*(reversed(values) if lower else values))

    @property
    def gained_columns(self) -> list[Column]:
        """Return the columns that get a gain column too."""
        return [each for each in self.columns if self.has_gains and not each.is_cost]

    def number_titles(self) -> list[str]:
        if self.columns:
            gains = [f"gain {each.title}" for each in self.gained_columns]
            return [*(each.title for each in self.columns), *gains]
        names = [*map(str, range(self.sessions)), *self.summaries]
        if self.has_differences:
            names += [f"Δ {measure}" for measure in COMPARED]
        if self.has_gains:
            names += [f"gain {measure}" for measure in COMPARED]
        return names

    def entries(self, *, rank: bool = True) -> list[list[Entry]]:
        """Return each row's numbers under `number_titles`. Reproductions are never ranked."""
        entries = list(map(self._own_entries, self.rows))
        rivals = [e for row, e in zip(self.rows, entries, strict=True) if row.kind != "reproduced"]
        lowers = [each.lower_is_better(self.rows) for each in self.columns] or [
            title == "drop" or self.metric_label.lower_is_better
            for title in self.number_titles()[: self.sessions + len(self.summaries)]
        ]
        for place, lower in enumerate(lowers if rank else []):
            column = ranked([each[place] for each in rivals], lower_is_better=lower)
            for each, entry in zip(rivals, column, strict=True):
                each[place] = entry
        return entries

    def notes(self) -> list[Sequence[Note]]:
        """Return each row's notes, adding what each pool averages if the pools differ in that."""
        if len({row.averaged for row in self.rows if row.members}) < 2:
            return [row.notes for row in self.rows]
        return [
            (*row.notes, Note(row.averaged.samples)) if row.members and row.averaged else row.notes
            for row in self.rows
        ]

    def legend(self) -> list[str]:
        legend = spread_legend(self.rows, "± is")
        if self.first_session:
            subject = "and the drop start" if "drop" in self.summaries else "starts"
            legend.append(f"The mean {subject} at session 1.")
        if self.has_differences:
            legend.append("Δ is the row minus its method's published row.")
        if self.columns:
            legend[:0] = _column_legend(self.columns)
        if self.has_gains:
            ours, theirs = (row.name if row else "the row" for row in (self.gain_of, self.against))
            lowers = (each.lower_is_better(self.rows) for each in self.gained_columns)
            is_turned = self.metric_label.lower_is_better or any(lowers)
            turned = ", and the other way round where less is better" if is_turned else ""
            legend.append(f"The gain is {ours} minus {theirs}{turned}.")
        return legend

    def remarks(self) -> list[str]:
        remarks = origin_remarks(self.rows)
        backbones = {row.backbone for row in self.rows}
        if len(backbones) > 1 and any(row.kind == "published" for row in self.rows):
            remarks.append(BACKBONES_CAVEAT)
        return remarks

    def hints(self) -> list[str]:
        """Return advice on getting rows ranked, if their kind of backbone is unknown."""
        return [HOW_TO_RANK] if self.pretrained is None else []

    @cached_property
    def pairs(self) -> dict[object, Paired]:
        """The paired differences, by row key. They read files, so they are made on demand."""
        return pairs_in(self.rows, self.against)

    def findings(self, only: Row | None = None) -> list[str]:
        """Return sentences on the paired differences, and on rows that could not be pooled."""
        rows, unpooled = [only] if only else self.rows, unpooled_sentences(self.rows)
        pairs = {row.name: self.pairs[row.key] for row in rows if row.key in self.pairs}
        found = [" ".join(paired.sentences(name)) for name, paired in pairs.items()]
        found += outcomes_sentences(pairs.values())
        found += [ONLY_ACCURACY] if self.against and self.metric != "accuracy" else []
        return [*filter(None, found), *(unpooled[r.key] for r in rows if r.key in unpooled)]

    def _own_entries(self, row: Row) -> list[Entry]:
        if self.columns:
            gains = (Entry(self.column_gain(row, c), signed=True) for c in self.gained_columns)
            return [*(each.entry(row) for each in self.columns), *gains]
        entries = list(map(Entry, row.accuracy, row.session_spreads))
        entries += [Entry()] * (self.sessions - len(entries))
        entries += [Entry(getattr(row, each), row.spread(each)) for each in self.summaries]
        if self.has_differences:
            entries += [Entry(row.difference(measure), signed=True) for measure in COMPARED]
        if self.has_gains:
            entries += [Entry(self.gain(row, measure), signed=True) for measure in COMPARED]
        return entries


def spread_legend(rows: Sequence[Row], subject: str) -> list[str]:
    """Say what these rows' ± means, in sentences that start with `subject`."""
    spreads = {row.averaged for row in rows if row.averaged}
    legend = []
    if deviations := [each for each in spreads if not each.is_interval]:
        legend.append(f"{subject} the standard deviation over {_samples_text(deviations)}.")
    if intervals := [each for each in spreads if each.is_interval]:
        subject = "For a single run, it is" if legend else subject
        legend.append(f"{subject} the 95% interval of a mean over {_samples_text(intervals)}.")
    return legend


def backbone_legend(backbones: Collection[str]) -> list[str]:
    """Name the backbone if a table has only one. `backbones` must have no repeats."""
    return [f"The backbone is {each}." for each in backbones if each and len(backbones) == 1]


def origin_remarks(rows: Sequence[Row]) -> list[str]:
    """Return the caveats for a table that has reproduced or published rows."""
    remarks = []
    if names := dict.fromkeys(row.name for row in rows if row.kind == "reproduced"):
        remarks.append(f"Reproductions by fscil-tui, which are not ranked: {', '.join(names)}.")
    if any(row.kind == "published" for row in rows):
        remarks.append(EPOCHS_CAVEAT)
    return remarks


def _samples_text(spreads: Sequence[Spread]) -> str:
    """Say what the spreads are over, with counts only if equal; else the rows' notes have them."""
    if len(spreads) == 1:
        return spreads[0].samples
    return " or ".join(kind for kind in Sampled if any(kind in each.kinds for each in spreads))


def _column_legend(columns: Sequence[Column]) -> list[str]:
    """Say which session the metrics are of, since their titles do not."""
    if not (metrics := [each for each in columns if each.is_metric]):
        return []
    titles = in_words([each.title for each in metrics])
    subject = f"columns {titles} are" if len(metrics) > 1 else f"column {titles} is"
    lacks_last = any(each.key not in METRICS for each in metrics)
    return [f"The {subject} of the last session{' that has one' * lacks_last}."]
