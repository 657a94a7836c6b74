"""Our results among the published ones, one table for each data set."""

from collections.abc import Sequence
from dataclasses import dataclass

from fscil_tui.report.rows import DATASET_TITLES, Row, published_rows

CAVEAT = (
    "Runs report their last epoch. The code of CLOM, CEC, FACT, TEEN and NC-FSCIL keeps the epoch "
    "that scores best on the test images. Backbones differ; a blank one was not checked."
)


@dataclass(frozen=True)
class Comparison:
    dataset: str
    rows: list[Row]

    @property
    def title(self) -> str:
        return f"{DATASET_TITLES.get(self.dataset, self.dataset)}: accuracy (%) after each session"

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
        differences = ["Δ mean", "Δ last"] if self.has_differences else []
        return [*map(str, range(self.sessions)), "mean", "drop", *differences]

    def measures(self, row: Row) -> list[float | None]:
        sessions = [*row.accuracy, *[None] * (self.sessions - len(row.accuracy))]
        differences = [row.difference("mean"), row.difference("last")]
        return [*sessions, row.mean, row.drop, *(differences if self.has_differences else [])]

    def cells(self, row: Row, digits: int = 2) -> list[str]:
        named = zip(self.measure_names(), self.measures(row), strict=True)
        return [figure(value, digits, signed=name.startswith("Δ")) for name, value in named]

    def remarks(self) -> list[str]:
        delta = ["Δ is the run minus its method's published row."] if self.has_differences else []
        return [*self.footnotes(), " ".join([*delta, CAVEAT])]


def figure(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "" if value is None else f"{value:{'+' if signed else ''}z.{digits}f}"


def compare(ours: Sequence[Row], dataset: str | None = None) -> list[Comparison]:
    """Rows rise by their last session, as in the papers, so the best ends next to the prompt."""
    datasets = [dataset] if dataset else list(dict.fromkeys(row.dataset for row in ours))
    rows = sorted([*published_rows(), *ours], key=lambda row: row.last or 0.0)
    return [Comparison(name, [row for row in rows if row.dataset == name]) for name in datasets]
