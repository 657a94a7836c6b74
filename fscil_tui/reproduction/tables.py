"""A suite's rows, ours beside the paper's: for the terminal, as Markdown and as JSON."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.data.originals import ALTERED
from fscil_tui.report.comparison import number_text
from fscil_tui.report.markdown import markdown_text
from fscil_tui.report.measured import Measured, seeds_words
from fscil_tui.report.rows import DATASET_TITLES
from fscil_tui.report.summaries import plain_table
from fscil_tui.report.sweep_tables import Spread
from fscil_tui.reproduction.suite import Suite, SuiteRow

LAST_EPOCH = "Ours are of the last epoch; a paper's may be of the best one on the test images."
# By their names in `Printed`: each one's title, and how a line gives it.
MEASURES: dict[str, tuple[str, Callable[[Measured], float | None]]] = {
    "first": ("first", lambda line: line.summary.first),
    "last": ("last", lambda line: line.summary.last),
    "mean": ("mean", lambda line: line.summary.mean),
    "harmonic_mean": ("harmonic", lambda line: line.harmonic_mean),
    "novel_only": ("novel only", lambda line: line.novel_only),
}


@dataclass(frozen=True)
class Outcome:
    row: SuiteRow
    seeds: list[Measured]  # none if it has not been measured

    def ours(self, measure: str) -> Spread | None:
        return Spread.of(map(MEASURES[measure][1], self.seeds))

    def paper(self, measure: str) -> float | None:
        """None if ours were measured on an altered copy, which the paper's do not compare with."""
        if any(ALTERED in line.dataset for line in self.seeds):
            return None
        printed: float | None = getattr(self.row.paper, measure)
        return printed

    def difference(self, measure: str) -> float | None:
        ours, paper = self.ours(measure), self.paper(measure)
        return None if ours is None or paper is None else ours.mean - paper

    def lines(self) -> list[list[str]]:
        """Ours, and if it prints anything, the paper's and the difference."""
        whose = f"ours, {seeds_words(self.seeds)}" if self.seeds else "not measured"
        lines = [[self.row.label, whose, *(str(self.ours(each) or "") for each in MEASURES)]]
        paper = [number_text(self.paper(each)) for each in MEASURES]
        differences = [number_text(self.difference(each), signed=True) for each in MEASURES]
        below = {"paper": paper, "difference": differences}
        return [*lines, *(["", name, *cells] for name, cells in below.items() if any(cells))]

    def as_json(self) -> dict[str, Any]:
        ours = {measure: self.ours(measure) for measure in MEASURES}
        return {
            "label": self.row.label,
            "recipe": self.row.reference,
            "overrides": self.row.overrides,
            "ours": {key: asdict(spread) if spread else None for key, spread in ours.items()},
            "paper": {measure: self.paper(measure) for measure in MEASURES},
            "difference": {measure: self.difference(measure) for measure in MEASURES},
            "sources": self.row.sources,
            "measured": [line.model_dump() for line in self.seeds],
        }


def terminal_table(suite: Suite, outcomes: Sequence[Outcome]) -> RenderableType:
    table = plain_table()
    table.add_column("row", overflow="fold")
    table.add_column(overflow="fold")
    for title, _ in MEASURES.values():
        table.add_column(title, justify="right", min_width=5)
    for outcome in outcomes:
        ours, *below = outcome.lines()
        table.add_row(*map(Text, ours), style="bold")
        for line in below:
            table.add_row(*map(Text, line))
    remarks = (Text(remark, "dim") for remark in _remarks(suite.note, outcomes))
    return Group(Text(f"{suite.name}: {suite.description}", "bold"), table, *remarks)


def markdown_table(suite: Suite, outcomes: Sequence[Outcome]) -> str:
    header = ["", "", *(title for title, _ in MEASURES.values())]
    table = _markdown(header, [line for outcome in outcomes for line in outcome.lines()])
    remarks = [
        *map(markdown_text, _remarks(suite.note, outcomes)),
        f"`fscil reproduce {suite.name}`",
    ]
    return "\n".join([table, "", *(f"- {remark}" for remark in remarks)])


def headline_table(outcomes: Sequence[Outcome]) -> str:
    """A line for each measured row, with its marks."""
    lines = []
    for outcome in (each for each in outcomes if each.seeds):
        first = outcome.seeds[0]
        name = f"{outcome.row.label} ({first.marks})" if first.marks else outcome.row.label
        data = DATASET_TITLES.get(first.dataset, first.dataset)
        ours = (str(outcome.ours(measure)) for measure in ("first", "last"))
        paper = (
            number_text(outcome.paper("last")),
            number_text(outcome.difference("last"), signed=True),
        )
        lines.append(
            [name, f"{data}, {first.backbone}, {seeds_words(outcome.seeds)}", *ours, *paper]
        )
    return _markdown(["", "", "first", "last", "paper's last", "difference"], lines)


def _markdown(header: list[str], lines: list[list[str]]) -> str:
    rule = ["---" if column < 2 else "--:" for column in range(len(header))]
    escaped = [list(map(markdown_text, line)) for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *escaped))


def _remarks(note: str, outcomes: Sequence[Outcome]) -> list[str]:
    labels: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        for text in dict.fromkeys(text for line in outcome.seeds for text in line.notes()):
            labels[text].append(outcome.row.label)
    remarks = [f"{', '.join(names)}: {text}." for text, names in labels.items()]
    lines = [line for outcome in outcomes for line in outcome.seeds]
    remarks += dict.fromkeys(
        f"Measured on {line.hardware}, with {line.versions}." for line in lines
    )
    if any(len(outcome.seeds) > 1 for outcome in outcomes):
        remarks.append("± is the standard deviation over training seeds.")
    if sources := dict.fromkeys(source for each in outcomes for source in each.row.sources):
        remarks.append(f"Sources: {'; '.join(sources)}. {LAST_EPOCH}")
    return [*remarks, note] if note else remarks
