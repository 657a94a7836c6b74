"""`Comparison`: our results among the published ones, with their numbers and notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fscil_tui.data.facts import dataset_title
from fscil_tui.report.metrics import METRICS
from fscil_tui.report.pooling import paired_sentence, unpooled_sentence
from fscil_tui.report.rows import Row
from fscil_tui.report.tables.table import Entry, ranked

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
COMPARED = ("mean", "last")  # the measures that differences and gains are of


@dataclass(frozen=True)
class Comparison:
    """The rows of one data set and one kind of backbone."""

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
        name = dataset_title(self.dataset)
        return name if self.pretrained is False else f"{name}, {BACKBONE_KINDS[self.pretrained]}"

    @property
    def measure(self) -> str:
        return f"{METRICS[self.metric].words} (%) after each session"

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.measure}"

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
        return differing and not self.gain_of

    def gain(self, row: Row, measure: str) -> float | None:
        if self.gain_of is None or row is self.gain_of:
            return None
        return self.gain_of.minus(row, measure)

    def number_titles(self) -> list[str]:
        names = [*map(str, range(self.sessions)), "mean", "drop"]
        if self.has_differences:
            names += [f"Δ {measure}" for measure in COMPARED]
        if self.gain_of:
            names += [f"gain {measure}" for measure in COMPARED]
        return names

    def entries(self) -> list[list[Entry]]:
        """Each row's numbers under `number_titles`, ranked by column."""
        columns = list(zip(*map(self._own_entries, self.rows), strict=True))
        drop = self.sessions + 1
        marked = [
            ranked(column, lower_is_better=place == drop) if place <= drop else column
            for place, column in enumerate(columns)
        ]
        return list(map(list, zip(*marked, strict=True)))

    def notes(self) -> list[Sequence[str]]:
        """Each row's notes. If the pools differ in size, those include the number of seeds."""
        if len(_seed_counts(self.rows)) < 2:
            return [row.notes for row in self.rows]
        return [
            (*row.notes, f"{len(row.members)} seeds") if row.members else row.notes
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
            remarks.append(
                "To rank these, say whether they are pre-trained: in the column `pretrained` of "
                "--rows, with --pretrained or --from-scratch on import, or in a plug-in's backbone."
            )
        return remarks

    def findings(self) -> list[str]:
        """Sentences on the paired differences, and on rows that could not be pooled."""
        lines = list(map(paired_sentence, self.rows))
        if any(row.paired and row.paired.differences for row in self.rows):
            lines.append("A paired interval covers the draw of shots, not the training seed.")
        return list(filter(None, [*lines, *map(unpooled_sentence, self.rows)]))

    def _own_entries(self, row: Row) -> list[Entry]:
        entries = list(map(Entry, row.accuracy, row.session_spreads))
        entries += [Entry()] * (self.sessions - len(entries))
        entries += [Entry(row.mean, row.spread("mean")), Entry(row.drop, row.spread("drop"))]
        if self.has_differences:
            entries += [Entry(row.difference(measure), signed=True) for measure in COMPARED]
        if self.gain_of:
            entries += [Entry(self.gain(row, measure), signed=True) for measure in COMPARED]
        return entries


def spread_legend(rows: Sequence[Row], subject: str) -> list[str]:
    """Say what these rows' ± means, in sentences that start with `subject`."""
    legend = []
    if counts := _seed_counts(rows):
        seeds = f"{min(counts)} training seeds" if len(counts) == 1 else "training seeds"
        legend.append(f"{subject} the standard deviation over {seeds}.")
    if any(row.draws and not row.members for row in rows):
        subject = "For a single run, it is" if legend else subject
        legend.append(f"{subject} the 95% interval of a mean over draws of the shots.")
    return legend


def origin_remarks(rows: Sequence[Row]) -> list[str]:
    remarks = []
    if names := [row.name for row in rows if row.kind == "reproduced"]:
        remarks.append(f"Measured by the fscil-tui project: {', '.join(names)}.")
    if any(row.kind == "published" for row in rows):
        remarks.append(EPOCHS_CAVEAT)
    return remarks


def _seed_counts(rows: Sequence[Row]) -> set[int]:
    return {len(row.members) for row in rows if row.members}
