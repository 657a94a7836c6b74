"""Lay a comparison out as a `Table`: for a paper, and for a terminal of any width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.report.citations import method_keys, setting_keys
from fscil_tui.report.formats import TableOptions
from fscil_tui.report.results.comparison import LAST_EPOCH, Comparison, backbone_legend
from fscil_tui.report.results.costs import as_cost_table
from fscil_tui.report.results.pooling import seeds_sentence
from fscil_tui.report.rows import Row
from fscil_tui.report.table import Entry, Line, Table
from fscil_tui.report.tables.ablations import as_ablation
from fscil_tui.report.tables.terminal import GAP, natural_width, terminal_notes, to_terminal
from fscil_tui.store.sweeps import is_named_by_sweep

PAPER_ORDER = ("published", "reproduced", "run")
STYLES = {"run": "cyan", "reproduced": "green", "published": ""}
POINTER = "▶ "
NARROWEST_COLUMN = 5
SESSIONS_LEFT_OUT = "A wider terminal, or any other --format, has every session."


def paper_table(comparison: Comparison, options: TableOptions) -> Table:
    """Lay out a comparison for a paper: published rows first, then ours as they were named."""
    rows = sorted(comparison.rows, key=lambda row: (PAPER_ORDER.index(row.kind), row.place))
    table = _full_table(replace(comparison, rows=rows))
    backbones, first = {row.backbone for row in rows}, comparison.first_session
    text_columns = 1 if len(backbones) == 1 else 2  # a shared backbone moves to the legend
    shared = backbone_legend(backbones)
    has_sources = any(not row.result for row in rows)
    lines = [
        replace(
            line,
            words=line.words[:text_columns],
            entries=line.entries[first:],
            asides=[row.source] if has_sources else [],
            citation="" if row.result else row.source,
            cite_keys=method_keys(row) if options.cite else (),
        )
        for row, line in zip(rows, table.lines, strict=True)
    ]
    table = replace(
        table,
        word_titles=table.word_titles[:text_columns],
        number_titles=table.number_titles[first:],
        aside_titles=["source"] if has_sources else [],
        lines=lines,
        legend=[*shared, *comparison.legend()],
        remarks=[*comparison.remarks(), *comparison.findings()],
        caveat=_caveat(rows),
        cite_keys=setting_keys(rows) if options.cite else (),
        sessions=0 if comparison.columns else comparison.sessions - first,
    )
    table = as_cost_table(table, rows, comparison.subject, shared) if options.costs else table
    return as_ablation(table, rows, comparison.titles) if comparison.is_ablation else table


def terminal_costs(comparisons: Sequence[Comparison]) -> RenderableType:
    blocks: list[RenderableType] = []
    for each in comparisons:
        table = paper_table(each, TableOptions(costs=True))
        blocks += [Text(), to_terminal(table, gap=1), *terminal_notes(table)]
    return Group(*blocks[1:])


def terminal_comparisons(comparisons: Sequence[Comparison], width: int) -> RenderableType:
    """Render each comparison in the fullest layout that fits, with each row on one line."""
    blocks: list[RenderableType] = []
    for comparison in comparisons:
        if comparison.columns:
            blocks += [Text(), *_summary_blocks(comparison, width)]
            continue
        full, rows = _with_pointers(_full_table(comparison)), comparison.rows
        for table in chain([full], _narrowed(full, comparison, width)):
            if natural_width(table, gap=1) <= width:
                break
        gap = GAP if natural_width(table) <= width else 1
        shown = to_terminal(_with_asides(table, rows, width), gap=gap)
        findings = [*comparison.findings(), *_seeds_sentences(rows)]
        blocks += [Text(), shown, *terminal_notes(table), *map(Text, findings)]
    return Group(*blocks[1:])


def _summary_blocks(comparison: Comparison, width: int) -> list[RenderableType]:
    table = _with_pointers(paper_table(comparison, TableOptions()))
    titles = [title.replace("gain ", "gain\n") for title in table.number_titles]
    lines = [replace(line, asides=()) for line in table.lines]
    remarks = comparison.remarks()
    table = replace(table, number_titles=titles, aside_titles=(), lines=lines, remarks=remarks)
    return [to_terminal(table, width), *terminal_notes(table), *map(Text, comparison.findings())]


def _caveat(rows: Sequence[Row]) -> str:
    """Say what a paper's reader must know of where the rows come from."""
    kinds = {row.kind for row in rows}
    epochs = LAST_EPOCH if "published" in kinds and len(kinds) > 1 else ""
    italics = "Rows in italics are reproductions by fscil-tui, and are not ranked."
    return " ".join(filter(None, [epochs, italics if "reproduced" in kinds else ""]))


def _with_pointers(table: Table) -> Table:
    """Point at the user's rows, if they stand among others. Colour alone is lost in a pipe."""
    if {line.section for line in table.lines} == {"run"}:
        return table
    lines = [
        replace(line, words=[POINTER + line.words[0], *line.words[1:]], style=f"bold {line.style}")
        if line.section == "run"
        else line
        for line in table.lines
    ]
    return replace(table, lines=lines)


def _full_table(comparison: Comparison) -> Table:
    measure = "summary" if comparison.columns else comparison.metric_label.words
    cells = zip(comparison.rows, comparison.entries(), comparison.notes(), strict=True)
    return Table(
        title=comparison.title,
        word_titles=["method", "backbone"],
        number_titles=comparison.number_titles(),
        lines=[
            Line([row.name, row.backbone], own, [], notes, style=STYLES[row.kind], section=row.kind)
            for row, own, notes in cells
        ],
        legend=comparison.legend(),
        remarks=comparison.remarks(),
        hints=comparison.hints(),
        is_pretrained=bool(comparison.pretrained),
        name=f"{comparison.subject} {measure}",
    )


def _with_asides(table: Table, rows: Sequence[Row], width: int) -> Table:
    """Add columns for the venue and the source if both fit, or else the source if that does."""
    for titles in (["venue", "source"], ["source"]):
        lines = [
            replace(line, asides=[getattr(row, title) for title in titles])
            for row, line in zip(rows, table.lines, strict=True)
        ]
        wider = replace(table, aside_titles=titles, lines=lines)
        if any(line.asides[0] for line in lines) and natural_width(wider) <= width:
            return wider
    return table


def _narrowed(table: Table, comparison: Comparison, width: int) -> Iterator[Table]:
    """Yield ever narrower tables, which all keep the first and the last session."""
    titles, last = list(table.number_titles), comparison.sessions - 1
    backbones = {line.words[1] for line in table.lines}
    shared = backbone_legend(backbones)
    text_columns = 1 if len(backbones) == 1 else 2
    middle = sorted(map(str, range(comparison.first_session + 1, last)), key=_drop_order)
    optional = ["Δ mean", "gain mean", *middle, "drop", "Δ last", "mean"]
    unused = list(map(str, range(comparison.first_session)))
    fewest = max(0, len(middle) - width // NARROWEST_COLUMN)  # shedding fewer cannot fit
    by_digits = {
        digits: [_short_entries(line, titles, digits, (str(last), "mean")) for line in table.lines]
        for digits in (1, 2)
    }
    names = [[line.words[0], _short_backbone(line.words[1])][:text_columns] for line in table.lines]
    for digits, count in [(2, 0), *((1, count) for count in range(fewest, len(optional) + 1))]:
        shed = {*unused, *optional[:count]}
        kept = [title for title in titles if title not in shed]
        lines = [
            replace(line, words=own, entries=[entries[title] for title in kept])
            for line, own, entries in zip(table.lines, names, by_digits[digits], strict=True)
        ]
        is_cut = not set(middle) <= set(kept)
        yield replace(
            table,
            word_titles=table.word_titles[:text_columns],
            number_titles=kept,
            lines=lines,
            legend=[*shared, *table.legend],
            hints=[*table.hints, *([SESSIONS_LEFT_OUT] if is_cut else [])],
        )


def _short_entries(
    line: Line, titles: Sequence[str], digits: int, with_spread: Sequence[str]
) -> dict[str, Entry]:
    return {
        title: replace(entry, digits=digits, spread=entry.spread if title in with_spread else None)
        for title, entry in zip(titles, line.entries, strict=True)
    }


def _drop_order(session: str) -> tuple[int, int]:
    """Rank a session for dropping: odd ones go first, then even ones, then every fourth."""
    return math.gcd(int(session), 8), -int(session)


def _short_backbone(backbone: str) -> str:
    """Drop the part in brackets, since the title states any pre-training."""
    return backbone.partition(" (")[0]


def _seeds_sentences(rows: Sequence[Row]) -> list[str]:
    """Say which runs were pooled, unless a sweep made them all."""
    sentences = (
        seeds_sentence(row)
        for row in rows
        if not all(each.sweep or is_named_by_sweep(each.run.name) for each in row.origins)
    )
    return list(dict.fromkeys(filter(None, sentences)))
