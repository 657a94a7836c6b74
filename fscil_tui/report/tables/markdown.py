"""Tables in Markdown, with users' text escaped."""

import re
from collections.abc import Sequence

from fscil_tui.report.table import Entry, Table, number_text

EMPHASIS = {"best": "**", "second": "*", None: ""}


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        legend = " ".join(table.legend_with_ranks("italic"))
        notes = filter(None, [*table.footnotes().lines(), legend, *table.remarks, *table.hints])
        blocks += [f"### {markdown_text(table.title)}", markdown_lines(table)]
        blocks += map(markdown_text, notes)
    return "\n\n".join(blocks) + "\n"


def markdown_lines(table: Table) -> str:
    """Render the table alone, without its title and notes."""
    titles = [*table.word_titles, *table.number_titles, *table.aside_titles]
    rule = ["---"] * len(table.word_titles) + ["--:"] * len(table.number_titles)
    rows = [list(map(markdown_text, titles)), rule + ["---"] * len(table.aside_titles)]
    for line in table.printed_lines():
        words, asides = map(markdown_text, line.words), map(markdown_text, line.asides)
        rows.append([*words, *map(_cell, line.entries), *asides])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _cell(entry: Entry) -> str:
    number = f"{EMPHASIS[entry.rank]}{entry.text()}{EMPHASIS[entry.rank]}"
    return number if entry.spread is None else f"{number} ± {number_text(entry.spread)}"
