"""`Table`: numbers with their ±, ranks and notes, before they take any format."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.store.marks import Mark

TICK = "\N{CHECK MARK}"


def number_text(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "" if value is None else f"{value:{'+' if signed else ''}z.{digits}f}"


@dataclass(frozen=True)
class Entry:
    """A number in a table, and the spread that follows its ±. `Entry()` is a blank."""

    value: float | None = None
    spread: float | None = None
    signed: bool = False
    digits: int = 2
    rank: Literal["best", "second"] | None = None

    @classmethod
    def of(cls, estimate: Estimate | None) -> "Entry":
        return cls(estimate.mean, estimate.plus_minus) if estimate else cls()

    def text(self) -> str:
        return number_text(self.value, self.digits, signed=self.signed)

    def spread_entry(self) -> "Entry":
        """Return the spread alone, narrow enough to stand under a number with one decimal."""
        return Entry(self.spread, digits=2 if (self.spread or 0) < 9.995 else 1)


@dataclass(frozen=True)
class Note:
    """A row's footnote. A paper prints the caveats, and keeps the rest in comments."""

    text: str
    is_caveat: bool = True
    key: str = ""  # the recipe key that it gives the value of

    @classmethod
    def of(cls, mark: Mark) -> "Note":
        return cls(str(mark), mark.is_caveat, mark.key)

    def of_some(self, which: str) -> "Note":
        """Prefix the note with the seeds or cells that it holds for."""
        return replace(self, text=f"{which}: {self.text}")


def texts(notes: Iterable[Note]) -> list[str]:
    return [note.text for note in notes]


def notes_at(cells: Sequence[tuple[str, Sequence[Note]]]) -> list[Note]:
    """Merge the notes of a line's named cells. A note that only some of them have says which."""
    merged = []
    for note in dict.fromkeys(note for _, notes in cells for note in notes):
        names = [name for name, notes in cells if note in notes]
        merged.append(note if len(names) == len(cells) else note.of_some(f"at {', '.join(names)}"))
    return merged


def split_notes(notes: Sequence[Note]) -> tuple[list[Note], list[str]]:
    """Split notes into the caveats, which a paper prints, and the texts of the others."""
    return [n for n in notes if n.is_caveat], texts(n for n in notes if not n.is_caveat)


@dataclass(frozen=True)
class Line:
    """A table's line: text on the left, then numbers, then dim text such as the source."""

    words: Sequence[str]  # the text cells; the footnotes' signs follow the first
    entries: Sequence[Entry]
    asides: Sequence[str] = ()
    notes: Sequence[Note] = ()
    beneath: "Sequence[Line]" = ()  # lines that belong to it, such as the paper's numbers
    style: str = ""  # in the terminal
    section: str = ""  # LaTeX draws a rule where this changes
    citation: str = ""  # LaTeX lists these in a comment, since it leaves out the asides
    cite_keys: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """The input of the terminal, Markdown and LaTeX renderers."""

    title: str
    word_titles: Sequence[str]
    number_titles: Sequence[str]
    lines: Sequence[Line]
    aside_titles: Sequence[str] = ()
    legend: Sequence[str] = ()  # sentences on how to read it
    remarks: Sequence[str] = ()  # LaTeX keeps these in comments
    caveat: str = ""  # LaTeX prints this in place of the remarks
    hints: Sequence[str] = ()  # advice to the user, which LaTeX keeps in comments
    cite_keys: Sequence[str] = ()  # of the data set and the backbones
    name: str = ""  # for LaTeX's label
    sessions: int = 0  # how many of the first number columns are sessions
    is_pretrained: bool = False  # whether the title says so of all its backbones
    ranked_in: str = "each column"

    def footnotes(self) -> "Footnotes":
        return Footnotes.of([line.notes for line in self.lines])

    def printed_lines(self) -> Iterator[Line]:
        """Yield each line with its footnotes' numbers after its name, and then those beneath it."""
        for line, numbers in zip(self.lines, self.footnotes().numbers, strict=True):
            signs = f" ({','.join(map(str, numbers))})" if numbers else ""
            yield replace(line, words=[line.words[0] + signs, *line.words[1:]])
            yield from line.beneath

    def legend_with_ranks(self, second: str) -> Sequence[str]:
        """Add a sentence on any ranks to the legend. `second` is a style, such as "italic"."""
        has_ranks = any(entry.rank for line in self.lines for entry in line.entries)
        ranks = f"The best in {self.ranked_in} is bold, and the second best {second}."
        return [*self.legend, ranks] if has_ranks else self.legend


def ranked(column: Sequence[Entry], *, lower_is_better: bool = False) -> list[Entry]:
    """Mark the best and the second best. Numbers that print alike share their rank."""
    shown = [None if entry.value is None else float(entry.text()) for entry in column]
    known = [value for value in shown if value is not None]
    if len(known) < 2:
        return list(column)
    best, *others = sorted(set(known), reverse=not lower_is_better)
    entries = []
    for entry, value in zip(column, shown, strict=True):
        if value == best:
            entry = replace(entry, rank="best")
        elif others and value == others[0]:
            entry = replace(entry, rank="second")
        entries.append(entry)
    return entries


@dataclass(frozen=True)
class Footnotes:
    """A table's notes. Those of the same rows share a number, and those of all rows need none."""

    shared: str
    numbered: list[str]
    numbers: list[list[int]]  # for each row

    @classmethod
    def of(cls, notes_of_rows: Sequence[Sequence[Note]]) -> "Footnotes":
        groups = notes_by_rows(notes_of_rows)
        shared = groups.pop(tuple(range(len(notes_of_rows))), "")
        numbers: list[list[int]] = [[] for _ in notes_of_rows]
        for number, rows in enumerate(groups, 1):
            for row in rows:
                numbers[row].append(number)
        return cls(shared, list(groups.values()), numbers)

    def shared_line(self) -> list[str]:
        """Return the line for the note that all rows share, or no line."""
        subject = "All rows" if len(self.numbers) > 1 else "Note"
        return [f"{subject}: {self.shared}."] if self.shared else []

    def lines(self) -> list[str]:
        return [*self.shared_line(), *(f"({n}) {text}" for n, text in enumerate(self.numbered, 1))]


def notes_by_rows(notes_of_rows: Sequence[Sequence[Note]]) -> dict[tuple[int, ...], str]:
    """Join the notes that the same rows have, under those rows' indices."""
    rows_of_note: dict[str, list[int]] = defaultdict(list)
    for row, notes in enumerate(notes_of_rows):
        for note in dict.fromkeys(texts(notes)):
            rows_of_note[note].append(row)
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for note, rows in rows_of_note.items():
        groups[tuple(rows)].append(note)
    return {rows: "; ".join(notes) for rows, notes in groups.items()}
