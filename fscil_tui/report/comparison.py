"""Our results among the published ones, a table for each data set and kind of backbone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fscil_tui.report.metrics import METRICS
from fscil_tui.report.rows import DATASET_TITLES, Row, Spreads
from fscil_tui.report.spread import findings
from fscil_tui.report.tables import Entry, Line, Table, ranked
from fscil_tui.report.tables import number_text as number_text

EPOCHS_CAVEAT = (
    "Runs report their last epoch. The code of CLOM, CEC, FACT, SAVC, TEEN and NC-FSCIL keeps the "
    "epoch that scores best on the test images."
)
BACKBONES_CAVEAT = "Backbones differ; a blank one was not checked."
CAVEAT = f"{EPOCHS_CAVEAT} {BACKBONES_CAVEAT}"
BACKBONE_KINDS = {
    None: "pre-training not stated",
    True: "pre-trained backbones",
    False: "from scratch",
}
KINDS = ("published", "reproduced", "run")  # in a paper's order
COMPARED = ("mean", "last")  # the measures that differences and gains are of


@dataclass(frozen=True)
class Comparison:
    dataset: str
    rows: list[Row]
    gain_of: Row | None = None  # ours, if the last columns are its gain over each row

    @property
    def pretrained(self) -> bool | None:
        return self.rows[0].pretrained if self.rows else False

    @property
    def metric(self) -> str:
        return self.rows[0].metric if self.rows else "accuracy"

    @property
    def subject(self) -> str:
        name = DATASET_TITLES.get(self.dataset, self.dataset)
        return name if self.pretrained is False else f"{name}, {BACKBONE_KINDS[self.pretrained]}"

    @property
    def measure(self) -> str:
        return f"{METRICS[self.metric].words} (%) after each session"

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.measure}"

    @property
    def has_spreads(self) -> bool:
        return any(row.deviations or row.draws for row in self.rows)

    @cached_property
    def sessions(self) -> int:
        return max((len(row.accuracy) for row in self.rows), default=0)

    @property
    def first_session(self) -> int:
        """Session 0 has no novel classes."""
        return 1 if self.rows and self.rows[0].accuracy[0] is None else 0

    @cached_property
    def has_differences(self) -> bool:
        """Only beside a published row that they are from, and gains take their place."""
        shown = {row.accuracy for row in self.rows if row.kind == "published"}
        differing = any(row.reference and row.reference.accuracy in shown for row in self.rows)
        return differing and not self.gain_of

    def gain(self, row: Row, measure: str) -> float | None:
        if self.gain_of is None or row is self.gain_of:
            return None
        return self.gain_of.minus(row, measure)

    def measure_names(self) -> list[str]:
        names = [*map(str, range(self.sessions)), "mean", "drop"]
        if self.has_differences:
            names += [f"Δ {measure}" for measure in COMPARED]
        if self.gain_of:
            names += [f"gain {measure}" for measure in COMPARED]
        return names

    def entries(self) -> list[list[Entry]]:
        """For each row, one for each of `measure_names`."""
        columns = list(zip(*map(self._own_entries, self.rows), strict=True))
        drop = self.sessions + 1
        marked = [
            ranked(column, lower_is_better=place == drop) if place <= drop else column
            for place, column in enumerate(columns)
        ]
        return list(map(list, zip(*marked, strict=True)))

    def notes(self) -> list[Sequence[str]]:
        """For each row. Where rows differ in how many seeds they have, each says."""
        if len(_seed_counts(self.rows)) < 2:
            return [row.notes for row in self.rows]
        return [
            (*row.notes, f"{row.deviations.count} seeds") if row.deviations else row.notes
            for row in self.rows
        ]

    def legend(self) -> list[str]:
        legend = spread_legend(self.rows, "± is")
        if self.first_session:
            legend.append("The mean and the drop start at session 1.")
        if self.has_differences:
            legend.append("Δ is the row minus its method's published row.")
        if self.gain_of:
            legend.append(f"The gain is {self.gain_of.name} minus the row.")
        return legend

    def remarks(self) -> list[str]:
        remarks = origin_remarks(self.rows)
        backbones = {row.backbone for row in self.rows}
        if len(backbones) > 1 and any(row.kind == "published" for row in self.rows):
            remarks.append(BACKBONES_CAVEAT)
        if self.pretrained is None:
            remarks.append("To rank these, import them with --pretrained or --from-scratch.")
        return remarks

    def findings(self) -> list[str]:
        return findings(self.rows)

    def for_a_paper(self) -> Table:
        """Published rows rise as in the papers. Ours follow, in the order they were named."""
        rows = sorted(self.rows, key=lambda row: (KINDS.index(row.kind), row.place))
        ordered, legend = replace(self, rows=rows), self.legend()
        titles, first = ["method", "backbone"], self.first_session
        if len(backbones := {row.backbone for row in rows}) == 1:
            titles.pop()
            legend[:0] = [f"The backbone is {backbone}." for backbone in backbones if backbone]
        lines = [
            Line(
                [row.name, row.backbone][: len(titles)],
                entries[first:],
                notes,
                row.kind,
                row.source,
            )
            for row, entries, notes in zip(rows, ordered.entries(), ordered.notes(), strict=True)
        ]
        return Table(
            name=f"{self.subject} {METRICS[self.metric].words}",
            title=self.title,
            word_titles=titles,
            number_titles=self.measure_names()[first:],
            lines=lines,
            legend=legend,
            remarks=[*self.remarks(), *self.findings()],
            sessions=self.sessions - first,
            citations=list(dict.fromkeys(row.source for row in rows if not row.result)),
        )

    def _own_entries(self, row: Row) -> list[Entry]:
        spreads = row.spreads or Spreads(1, (None,) * len(row.accuracy))
        entries = list(map(Entry, row.accuracy, spreads.sessions))
        entries += [Entry()] * (self.sessions - len(entries))
        entries += [Entry(row.mean, spreads.mean), Entry(row.drop, spreads.drop)]
        if self.has_differences:
            entries += [Entry(row.difference(measure), signed=True) for measure in COMPARED]
        if self.gain_of:
            entries += [Entry(self.gain(row, measure), signed=True) for measure in COMPARED]
        return entries


def spread_legend(rows: Sequence[Row], subject: str) -> list[str]:
    legend = []
    if counts := _seed_counts(rows):
        seeds = f"{min(counts)} training seeds" if len(counts) == 1 else "training seeds"
        legend.append(f"{subject} the standard deviation over {seeds}.")
    if any(row.draws and not row.deviations for row in rows):
        subject = "For a single run, it is" if legend else subject
        legend.append(f"{subject} the 95% interval of a mean over draws of the shots.")
    return legend


def origin_remarks(rows: Sequence[Row]) -> list[str]:
    remarks = []
    if names := [row.name for row in rows if row.reproduced]:
        remarks.append(f"Measured by the fscil-tui project: {', '.join(names)}.")
    if any(row.kind == "published" for row in rows):
        remarks.append(EPOCHS_CAVEAT)
    return remarks


def _seed_counts(rows: Sequence[Row]) -> set[int]:
    return {row.deviations.count for row in rows if row.deviations}
