"""Tables in LaTeX, laid out to fit a column or the width of a two-column page."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from string import ascii_lowercase

from fscil_tui.metrics import MEASURES, METRICS
from fscil_tui.report.formats import INCHES, Size, TableOptions
from fscil_tui.report.table import TICK, Entry, Line, Table, number_text, split_notes
from fscil_tui.report.tables.escaping import latex_comment, latex_text, script_warning

log = logging.getLogger(__name__)

# Estimates in points, at \footnotesize in a 10-point document.
LETTER, NUMBER, SPREAD, GAP = 4.1, 20.0, 20.0, 6.0
SMALLEST_SCALE = 0.7
PAGE_LINES = 58  # of rows and notes, under a caption and the titles
FEWEST_LINES = 15

FONTS = {"best": "textbf", "second": "underline"}
OUR_TITLES = {"method", "backbone", "classifier", "recipe", "drop", *MEASURES.values()}
OUR_TITLES |= {metric.title for metric in METRICS.values()}
_PRETRAINING = re.compile(r" \((ImageNet )?pre-trained\)")


def to_latex(tables: Sequence[Table], options: TableOptions) -> str:
    """Render each table as a float, or as several if it is longer than a page."""
    lines, size = [r"% Needs \usepackage{booktabs,graphicx}"], options.size
    for whole in map(_without_pretraining, tables):
        table, comments = _notes_to_comments(whole)
        lines += map(latex_comment, comments)
        room = 72 * INCHES[size]
        stacked = _width_in_points(table, stacked=False) > 1.1 * room
        if (scale := room / _width_in_points(table, stacked=stacked)) < SMALLEST_SCALE:
            hint = "try --size two-column" if size == "one-column" else "try shorter labels"
            log.warning("%s: it shrinks to about %.0f%% to fit; %s", table.title, 100 * scale, hint)
        for number, part in enumerate(_split_into_pages(table, room, stacked)):
            lines += _float_environment(part, size, stacked, continued=number > 0)
    text = "\n".join(lines) + "\n"
    for raw in options.raw_texts():
        text = text.replace(latex_text(raw), raw)
    if warning := script_warning(text):
        log.warning(warning)
    return text


def _notes_to_comments(table: Table) -> tuple[Table, list[str]]:
    """Keep the notes that a paper needs, and return the rest as comments."""
    sources = dict.fromkeys(line.citation for line in table.lines if line.citation)
    lines, comments = [], [*table.hints, *table.remarks]
    comments += [f"Sources: {'; '.join(sources)}."] if sources else []
    has_ticks = any(TICK in line.words for line in table.lines)
    for number, line in enumerate(table.lines, 1):
        printed, others = split_notes(line.notes)
        lines.append(replace(line, notes=printed))
        name = f"Row {number}" if has_ticks else ", ".join(line.words)
        comments += [f"{name}: {'; '.join(others)}"] if others else []
    return replace(table, lines=lines), comments


def _without_pretraining(table: Table) -> Table:
    """Drop "(pre-trained)" from the backbones where the title says so."""
    if not table.is_pretrained:
        return table
    lines = [
        replace(line, words=[line.words[0], *(_PRETRAINING.sub("", w) for w in line.words[1:])])
        for line in table.lines
    ]
    return replace(table, lines=lines)


def _width_in_points(table: Table, *, stacked: bool) -> float:
    text_columns = zip(table.word_titles, *(line.words for line in table.lines), strict=True)
    width = sum(LETTER * max(map(len, column)) + GAP for column in text_columns)
    for column in zip(*(line.entries for line in table.lines), strict=True):
        beside = not stacked and _has_spread(column)
        width += NUMBER + GAP + (SPREAD if beside else 0)
    return width


def _split_into_pages(table: Table, room: float, stacked: bool) -> Iterator[Table]:
    """Split a long table, since a float cannot break across pages."""
    notes = [*table.footnotes().lines(), table.caveat]
    most = max(FEWEST_LINES, PAGE_LINES - LETTER * len(" ".join(notes)) / room)
    lines: list[Line] = []
    height = 0
    for line in table.lines:
        own_height = 2 if stacked and _has_spread(line.entries) else 1
        if height + own_height > most:
            yield replace(table, lines=lines)
            lines, height = [], 0
        lines.append(line)
        height += own_height
    yield replace(table, lines=lines)


def _float_environment(table: Table, size: Size, stacked: bool, *, continued: bool) -> list[str]:
    environment = "table" if size == "one-column" else "table*"
    title = latex_text(table.title) + (", continued" if continued else "")
    sentences = [f"{title}.", *map(latex_text, table.legend_with_ranks("underlined"))]
    if table.cite_keys:
        sentences.append(f"For the data and the backbone, see{_cite(table.cite_keys)}.")
    label = "-".join(re.findall("[a-z0-9]+", table.name.lower()))
    return [
        rf"\begin{{{environment}}}[tp]",
        r"\centering",
        rf"\caption{{{' '.join(sentences)}}}",
        *([] if continued else [rf"\label{{tab:{label}}}"]),
        r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{_alignments(table)}}}",
        r"\toprule",
        *_head(table),
        *_body_lines(table, stacked),
        r"\bottomrule",
        r"\end{tabular}}",
        *_footnote_lines(table),
        rf"\end{{{environment}}}",
    ]


def _alignments(table: Table) -> str:
    words = zip(table.word_titles, *(line.words for line in table.lines), strict=True)
    return "".join("c" if TICK in each else "l" for each in words) + "r" * len(table.number_titles)


def _head(table: Table) -> list[str]:
    """Return the header. Sessions share a title above them, as do "gain mean" and "gain last"."""
    above = [""] * len(table.word_titles) + ["Session"] * table.sessions
    below = [*table.word_titles, *table.number_titles[: table.sessions]]
    for title in table.number_titles[table.sessions :]:
        group, _, own = title.rpartition(" ") if table.sessions else ("", "", title)
        above.append(group)
        below.append(own)
    if not table.sessions:  # a sweep's keys, a user's labels and units stay as they are
        shown = (t.capitalize() if t.removeprefix("gain ") in OUR_TITLES else t for t in below)
        return [_row(list(map(latex_text, shown)))]
    titles = _row([latex_text(title.capitalize()) for title in below])
    cells, rules, start = [], "", 1
    for group, members in groupby(above):
        span = len(list(members))
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{latex_text(group.capitalize())}}}")
        if group:
            rules += rf"\cmidrule(l){{{start}-{start + span - 1}}}"
        start += span
    return [_row(cells), rules, titles]


def _body_lines(table: Table, stacked: bool) -> Iterator[str]:
    footnotes, section = table.footnotes(), None
    columns = zip(*(line.entries for line in table.lines), strict=True)
    # An unseen ± keeps a number without one under the others.
    fillers = [
        rf"\hphantom{{{_spread(Entry(spread=0))}}}" if _has_spread(column) and not stacked else ""
        for column in columns
    ]
    for index, line in enumerate(table.lines):
        if line.section != section:
            section = line.section
            yield r"\midrule"
        first, *others = map(latex_text, line.words)
        if line.section == "reproduced":
            first = rf"\textit{{{first}}}"
        first += _cite(line.cite_keys) + _signs(footnotes.numbers[index])
        numbers = list(map(_number, line.entries))
        spreads = [_spread(e) or filler for e, filler in zip(line.entries, fillers, strict=True)]
        if stacked and _has_spread(line.entries):
            yield _row([first, *others, *numbers]) + "[-2pt]"
            yield _row([*[""] * len(line.words), *spreads])
        else:
            yield _row([first, *others, *map(str.__add__, numbers, spreads)])


def _footnote_lines(table: Table) -> list[str]:
    footnotes = table.footnotes()
    notes = list(map(_breakable, footnotes.shared_line()))
    for number, text in enumerate(footnotes.numbered, 1):
        notes.append(f"{_signs([number])}{_breakable(text)}.")
    notes += [_breakable(table.caveat)] if table.caveat else []
    return [r"\par\smallskip\raggedright\scriptsize", *notes, r"\par"] if notes else []


def _cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""


def _signs(numbers: Sequence[int]) -> str:
    """Return footnote signs as letters, since a raised number after lr=0.1 reads as a power."""
    letters = (ascii_lowercase[(n - 1) % 26] * (1 + (n - 1) // 26) for n in numbers)
    return rf"\textsuperscript{{{','.join(letters)}}}" if numbers else ""


def _has_spread(entries: Sequence[Entry]) -> bool:
    return any(entry.spread is not None for entry in entries)


def _number(entry: Entry) -> str:
    text = entry.text().replace("-", "$-$")
    return rf"\{FONTS[entry.rank]}{{{text}}}" if entry.rank else text


def _spread(entry: Entry) -> str:
    return "" if entry.spread is None else rf"{{\tiny\,$\pm${number_text(entry.spread)}}}"


def _breakable(text: str) -> str:
    """Escape the text, and let long paths and addresses break after a slash."""
    return latex_text(text).replace("/", r"/\allowbreak{}")


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
