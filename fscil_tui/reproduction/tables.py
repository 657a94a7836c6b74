"""A suite's rows, ours beside the paper's: for the terminal, as Markdown and as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.evaluation.setting import title_of
from fscil_tui.metrics import MEASURES, json_key
from fscil_tui.report.published.measured import Measured, measured_row, seeds_text
from fscil_tui.report.results.comparison import spread_legend
from fscil_tui.report.table import Entry, Line, Table
from fscil_tui.report.tables.markdown import markdown_lines, markdown_text
from fscil_tui.report.tables.terminal import to_terminal
from fscil_tui.reproduction.suite import Suite, SuiteRow

LAST_EPOCH = "Ours are of the last epoch; a paper's may be of the best one on the test images."


@dataclass(frozen=True)
class Outcome:
    """A suite's row, with the lines that were measured for it."""

    row: SuiteRow
    seeds: list[Measured]
    on_altered_copy: bool = False  # whether its runs are planned on one

    @property
    def is_altered(self) -> bool:
        """Whether it is planned or measured on an altered copy, which no paper's number fits."""
        return self.on_altered_copy or bool(self.seeds and measured_row(self.seeds).setting.altered)

    def ours(self, measure: str) -> Estimate | None:
        """Return our mean and spread of `measure` over the seeds, or None if none was run."""
        return measured_row(self.seeds).estimate(measure) if self.seeds else None

    def paper(self, measure: str) -> float | None:
        """Return the paper's number, or None if it has none or ours is of altered data."""
        if self.is_altered:
            return None
        printed: float | None = getattr(self.row.paper, json_key(measure))
        return printed

    def difference(self, measure: str) -> float | None:
        ours, paper = self.ours(measure), self.paper(measure)
        return None if ours is None or paper is None else ours.mean - paper

    def line(self) -> Line:
        """Return our numbers, with any paper's and the differences beneath."""
        whose = f"ours, {seeds_text(self.seeds)}" if self.seeds else "not run here"
        others = {
            "paper": [Entry(self.paper(each)) for each in MEASURES],
            "difference": [Entry(self.difference(each), signed=True) for each in MEASURES],
        }
        beneath = [
            Line(["", name], entries)
            for name, entries in others.items()
            if any(entry.value is not None for entry in entries)
        ]
        ours = [Entry.of(self.ours(each)) for each in MEASURES]
        return Line([self.row.label, whose], ours, beneath=beneath, style="bold")

    def as_json(self) -> dict[str, Any]:
        ours = {json_key(measure): self.ours(measure) for measure in MEASURES}
        return {
            "label": self.row.label,
            "recipe": self.row.reference,
            "overrides": self.row.overrides,
            "ours": {key: each and each.as_json(interval=False) for key, each in ours.items()},
            "paper": {json_key(measure): self.paper(measure) for measure in MEASURES},
            "difference": {json_key(measure): self.difference(measure) for measure in MEASURES},
            "sources": self.row.sources,
            "measured": [line.model_dump() for line in self.seeds],
        }


def terminal_table(suite: Suite, outcomes: Sequence[Outcome], width: int) -> RenderableType:
    remarks = (Text(remark, "dim") for remark in _remarks(suite.note, outcomes))
    return Group(to_terminal(_table(suite, outcomes, "row"), width), *remarks)


def markdown_table(suite: Suite, outcomes: Sequence[Outcome]) -> str:
    """Render the suite's table for a page of results, with its remarks and its command."""
    remarks = map(markdown_text, _remarks(suite.note, outcomes))
    items = (f"- {remark}" for remark in (*remarks, f"`fscil reproduce {suite.name}`"))
    return "\n".join([markdown_lines(_table(suite, outcomes, "")), "", *items])


def headline_table(outcomes: Sequence[Outcome]) -> str:
    """Render a line of Markdown for each measured row. Those on altered copies stand apart."""
    originals, altered = list[Line](), list[Line]()
    for outcome in (each for each in outcomes if each.seeds):
        row, recipe = measured_row(outcome.seeds), outcome.row.recipe
        data = [title_of(row.setting.replace(altered=None)), outcome.row.images]
        row_labels = [
            outcome.row.label,
            ", ".join(filter(None, [*data, f"{recipe.transform.size} px"])),
            outcome.row.backbone or row.backbone,
        ]
        ours = (Entry.of(outcome.ours(measure)) for measure in ("first", "last", "mean"))
        papers = (Entry(outcome.paper(measure)) for measure in ("first", "last"))
        (altered if outcome.is_altered else originals).append(Line(row_labels, [*ours, *papers]))
    titles = ["first", "last", "mean", "paper's first", "paper's last"]
    divider = Line(["On altered copies:", "", ""], [Entry()] * len(titles))
    lines = [*originals, *([divider] if altered else []), *altered]
    return markdown_lines(Table("", ["method", "data", "backbone"], titles, lines))


def _table(suite: Suite, outcomes: Sequence[Outcome], first_title: str) -> Table:
    titles = list(MEASURES.values())
    lines = [outcome.line() for outcome in outcomes]
    return Table(f"{suite.name}: {suite.description}", [first_title, ""], titles, lines)


def _remarks(note: str, outcomes: Sequence[Outcome]) -> list[str]:
    labels: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        for text in dict.fromkeys(text for line in outcome.seeds for text in line.notes()):
            labels[text].append(outcome.row.label)
    remarks = [f"{', '.join(names)}: {text}." for text, names in labels.items()]
    lines = (line for outcome in outcomes for line in outcome.seeds)
    remarks += dict.fromkeys(f"Measured on {m.hardware}, with {m.versions}." for m in lines)
    remarks += spread_legend([measured_row(each.seeds) for each in outcomes if each.seeds], "± is")
    cited = (each.row for each in outcomes if not each.is_altered)
    if sources := dict.fromkeys(source for row in cited for source in row.sources):
        remarks.append(f"Sources: {'; '.join(sources)}. {LAST_EPOCH}")
    return [*remarks, note] if note else remarks
