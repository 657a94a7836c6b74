"""Our results among the published ones, a table for each data set and kind of backbone."""

from collections.abc import Sequence
from dataclasses import dataclass

from fscil_tui.evaluation.intervals import over_draws
from fscil_tui.report.measured import reproduced_rows
from fscil_tui.report.rows import DATASET_TITLES, Row, by_table, published_rows
from fscil_tui.report.spread import findings, with_spread

CAVEAT = (
    "Runs report their last epoch. The code of CLOM, CEC, FACT, TEEN and NC-FSCIL keeps the epoch "
    "that scores best on the test images. Backbones differ; a blank one was not checked."
)
BACKBONE_KINDS = {
    None: "pre-training not stated",
    True: "pre-trained backbones",
    False: "from scratch",
}


@dataclass(frozen=True)
class Comparison:
    dataset: str
    rows: list[Row]

    @property
    def pretrained(self) -> bool | None:
        return self.rows[0].pretrained if self.rows else False

    @property
    def subject(self) -> str:
        name = DATASET_TITLES.get(self.dataset, self.dataset)
        return name if self.pretrained is False else f"{name}, {BACKBONE_KINDS[self.pretrained]}"

    @property
    def title(self) -> str:
        return f"{self.subject}: accuracy (%) after each session"

    @property
    def has_draws(self) -> bool:
        return any(row.draws for row in self.rows)

    @property
    def sessions(self) -> int:
        return max((len(row.accuracy) for row in self.rows), default=0)

    @property
    def has_differences(self) -> bool:
        return any(row.reference for row in self.rows)

    def footnote_number(self, row: Row) -> int | None:
        noted = (each for each in self.rows if each.notes)
        return next((number for number, each in enumerate(noted, 1) if each is row), None)

    def label(self, row: Row) -> str:
        return f"{row.name} ({self.footnote_number(row)})" if row.notes else row.name

    def footnotes(self) -> list[str]:
        noted = [row for row in self.rows if row.notes]
        return [f"({n}) {row.name}: {'; '.join(row.notes)}" for n, row in enumerate(noted, 1)]

    def measure_names(self) -> list[str]:
        intervals = ["± mean", "± last"] if self.has_draws else []
        differences = ["Δ mean", "Δ last"] if self.has_differences else []
        return [*map(str, range(self.sessions)), "mean", "drop", *intervals, *differences]

    def measures(self, row: Row) -> list[float | None]:
        sessions = [*row.accuracy, *[None] * (self.sessions - len(row.accuracy))]
        intervals = [interval(row, "mean"), interval(row, "last")] if self.has_draws else []
        differences = (
            [row.difference("mean"), row.difference("last")] if self.has_differences else []
        )
        return [*sessions, row.mean, row.drop, *intervals, *differences]

    def cells(self, row: Row, digits: int = 2) -> list[str]:
        named = zip(self.measure_names(), self.measures(row), strict=True)
        return [number_text(value, digits, signed=name.startswith("Δ")) for name, value in named]

    def remarks(self) -> list[str]:
        legend = []
        if self.has_draws:
            legend.append("± is the 95% interval of a mean over draws of the shots.")
        if self.has_differences:
            legend.append("Δ is the run minus its method's published row.")
        if any(row.reproduced for row in self.rows):
            legend.append("(ours) was measured by this project, with `fscil reproduce`.")
        if self.pretrained is None:
            legend.append("To rank these, import them with --pretrained or --from-scratch.")
        if any(row.kind == "published" for row in self.rows):
            legend.append(CAVEAT)
        return [*self.footnotes(), *([" ".join(legend)] if legend else [])]

    def findings(self) -> list[str]:
        return findings(self.rows)


def interval(row: Row, measure: str) -> float | None:
    return over_draws(row.draws)[measure].interval if row.draws else None


def number_text(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "" if value is None else f"{value:{'+' if signed else ''}z.{digits}f}"


def compare(ours: Sequence[Row], dataset: str | None = None) -> list[Comparison]:
    """`dataset` is a table's label, or a name that several protocols share."""
    chosen = by_table([row for row in ours if dataset in (None, row.dataset)])
    if dataset and not chosen:
        chosen = {dataset: by_table(ours).get(dataset, [])}
    return [table for label, rows in chosen.items() for table in tables_of(label, rows)]


def tables_of(label: str, ours: Sequence[Row]) -> list[Comparison]:
    """Rows rise by their last session, as in the papers, so the best ends next to the prompt.

    For the same reason, a table that holds none of our results comes first.
    """
    published = [row for row in (*published_rows(), *reproduced_rows()) if row.dataset == label]
    rows = sorted([*published, *with_spread(ours)], key=lambda row: row.last or 0.0)
    tables = ([row for row in rows if row.pretrained == kind] for kind in BACKBONE_KINDS)
    in_order = sorted(filter(None, tables), key=lambda rows: any(row.result for row in rows))
    return [Comparison(label, table) for table in in_order]
