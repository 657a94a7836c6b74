"""Tables in Markdown. Users' text stays text."""

import re
from collections.abc import Sequence

from fscil_tui.report.tables import Entry, Table, number_text

EMPHASIS = {"best": "**", "second": "*", None: ""}


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def to_markdown(tables: Sequence[Table]) -> str:
    return "\n\n".join(block for table in tables for block in _blocks(table)) + "\n"


def _blocks(table: Table) -> list[str]:
    footnotes = table.footnotes()
    source = ["source"] if table.citations else []
    titles = [*table.word_titles, *table.number_titles, *source]
    rule = ["---"] * len(table.word_titles) + ["--:"] * len(table.number_titles)
    lines = [list(map(markdown_text, titles)), rule + ["---"] * len(source)]
    for index, line in enumerate(table.lines):
        first, *others = line.words
        words = map(markdown_text, [first + footnotes.after_name(index), *others])
        lines.append([*words, *map(_cell, line.entries)])
        if source:
            lines[-1].append(markdown_text(line.source))
    legend = " ".join(table.legend_with_ranks("italic"))
    remarks = filter(None, [*footnotes.lines(), legend, *table.remarks])
    return [
        f"### {markdown_text(table.title)}",
        "\n".join(f"| {' | '.join(line)} |" for line in lines),
        *map(markdown_text, remarks),
    ]


def _cell(entry: Entry) -> str:
    number = f"{EMPHASIS[entry.rank]}{entry.text()}{EMPHASIS[entry.rank]}"
    return number if entry.spread is None else f"{number} ± {number_text(entry.spread)}"
