"""A table for a paper, before it is Markdown or LaTeX: numbers with their ±, ranks and notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal


def number_text(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "" if value is None else f"{value:{'+' if signed else ''}z.{digits}f}"


@dataclass(frozen=True)
class Entry:
    value: float | None = None
    spread: float | None = None
    signed: bool = False
    rank: Literal["best", "second"] | None = None

    def text(self, digits: int = 2) -> str:
        return number_text(self.value, digits, signed=self.signed)


def ranked(column: Sequence[Entry], *, lower_is_better: bool = False) -> list[Entry]:
    """By the two decimals that are printed, so numbers that look equal share their rank."""
    shown = [float(entry.text()) for entry in column if entry.value is not None]
    if len(shown) < 2:
        return list(column)
    best, *others = sorted(set(shown), reverse=not lower_is_better)
    entries = []
    for entry in column:
        value = None if entry.value is None else float(entry.text())
        if value == best:
            entry = replace(entry, rank="best")
        elif others and value == others[0]:
            entry = replace(entry, rank="second")
        entries.append(entry)
    return entries


@dataclass(frozen=True)
class Footnotes:
    """Each note once. Those that the same rows have share a number, and those of all need none."""

    shared: str
    numbered: list[str]
    numbers: list[list[int]]  # for each row

    @classmethod
    def of(cls, notes_of_rows: Sequence[Sequence[str]]) -> "Footnotes":
        groups = notes_by_rows(notes_of_rows)
        shared = groups.pop(tuple(range(len(notes_of_rows))), "")
        numbers: list[list[int]] = [[] for _ in notes_of_rows]
        for number, rows in enumerate(groups, 1):
            for row in rows:
                numbers[row].append(number)
        return cls(shared, list(groups.values()), numbers)

    def after_name(self, row: int) -> str:
        return f" ({','.join(map(str, self.numbers[row]))})" if self.numbers[row] else ""

    def shared_line(self) -> list[str]:
        subject = "All rows" if len(self.numbers) > 1 else "Note"
        return [f"{subject}: {self.shared}."] if self.shared else []

    def lines(self) -> list[str]:
        return [*self.shared_line(), *(f"({n}) {text}" for n, text in enumerate(self.numbered, 1))]


def notes_by_rows(notes_of_rows: Sequence[Sequence[str]]) -> dict[tuple[int, ...], str]:
    rows_of_note: dict[str, list[int]] = defaultdict(list)
    for row, notes in enumerate(notes_of_rows):
        for note in dict.fromkeys(notes):
            rows_of_note[note].append(row)
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for note, rows in rows_of_note.items():
        groups[tuple(rows)].append(note)
    return {rows: "; ".join(notes) for rows, notes in groups.items()}


@dataclass(frozen=True)
class Line:
    words: list[str]  # the first takes the footnotes' signs
    entries: list[Entry]
    notes: Sequence[str] = ()
    section: str = ""  # a rule parts lines of different ones
    source: str = ""


@dataclass(frozen=True)
class Table:
    name: str  # for a label
    title: str
    word_titles: list[str]
    number_titles: list[str]
    lines: list[Line]
    legend: list[str] = field(default_factory=list)  # how to read it
    remarks: list[str] = field(default_factory=list)
    sessions: int = 0  # so many of the first number columns are sessions
    ranked_in: str = "each column"
    citations: list[str] = field(default_factory=list)  # the sources, where they get no column

    def footnotes(self) -> Footnotes:
        return Footnotes.of([line.notes for line in self.lines])

    def legend_with_ranks(self, second: str) -> list[str]:
        has_ranks = any(entry.rank for line in self.lines for entry in line.entries)
        ranks = f"The best in {self.ranked_in} is bold, and the second best {second}."
        return [*self.legend, ranks] if has_ranks else self.legend
