"""Lay a comparison out as a `Table`: for a paper, and for a terminal of any width."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text

from fscil_tui.report.citations import method_keys, setting_keys
from fscil_tui.report.comparison import Comparison
from fscil_tui.report.costs import as_cost_table
from fscil_tui.report.formats import TableOptions
from fscil_tui.report.metrics import METRICS
from fscil_tui.report.pooling import seeds_sentence
from fscil_tui.report.rows import Row
from fscil_tui.report.tables.table import Entry, Line, Table
from fscil_tui.report.tables.terminal import GAP, natural_width, terminal_notes, to_terminal
from fscil_tui.store.sweeps import is_named_by_sweep

PAPER_ORDER = ("published", "reproduced", "run")
STYLES = {"run": "cyan", "reproduced": "green", "published": ""}
LONGEST_NAME = 36


def paper_table(comparison: Comparison, options: TableOptions) -> Table:
    """For Markdown and LaTeX: the published rows first, then ours in the order they were named."""
    rows = sorted(comparison.rows, key=lambda row: (PAPER_ORDER.index(row.kind), row.place))
    table = _full_table(replace(comparison, rows=rows))
    backbones, first = {row.backbone for row in rows}, comparison.first_session
    words = 1 if len(backbones) == 1 else 2  # a shared backbone moves to the legend
    shared = [f"The backbone is {each}." for each in backbones if each and words == 1]
    has_sources = any(not row.result for row in rows)
    lines = [
        replace(
            line,
            words=line.words[:words],
            entries=line.entries[first:],
            asides=[row.source] if has_sources else [],
            citation="" if row.result else row.source,
            cite_keys=method_keys(row) if options.cite else (),
        )
        for row, line in zip(rows, table.lines, strict=True)
    ]
    table = replace(
        table,
        word_titles=table.word_titles[:words],
        number_titles=table.number_titles[first:],
        aside_titles=["source"] if has_sources else [],
        lines=lines,
        legend=[*shared, *comparison.legend()],
        remarks=[*comparison.remarks(), *comparison.findings()],
        cite_keys=setting_keys(rows) if options.cite else (),
        sessions=comparison.sessions - first,
    )
    return as_cost_table(table, rows, comparison.subject, shared) if options.costs else table


def terminal_costs(comparisons: Sequence[Comparison]) -> RenderableType:
    blocks: list[RenderableType] = []
    for each in comparisons:
        table = paper_table(each, TableOptions(costs=True))
        blocks += [Text(), to_terminal(table, gap=1), *terminal_notes(table)]
    return Group(*blocks[1:])


def terminal_comparisons(comparisons: Sequence[Comparison], width: int) -> RenderableType:
    """Each comparison in the widest layout that fits. No layout leaves out a session."""
    blocks: list[RenderableType] = []
    for comparison in comparisons:
        full, rows = _full_table(comparison), comparison.rows
        if _fits(table := full, width) or _fits(table := _spreads_beneath(full, rows), width):
            shown = to_terminal(_with_asides(table, rows, width), name_width=LONGEST_NAME)
        else:
            shown = to_terminal(_narrow(full, comparison), gap=1)
        findings = [*comparison.findings(), *_seeds_sentences(rows)]
        blocks += [Text(), shown, *terminal_notes(full), *map(Text, findings)]
    return Group(*blocks[1:])


def _full_table(comparison: Comparison) -> Table:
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
        name=f"{comparison.subject} {METRICS[comparison.metric].words}",
    )


def _fits(table: Table, width: int) -> bool:
    return natural_width(table, LONGEST_NAME) + GAP <= width


def _spreads_beneath(table: Table, rows: Sequence[Row]) -> Table:
    """Move each row's ± to a line of its own."""
    lines = []
    for row, line in zip(rows, table.lines, strict=True):
        spreads = Line([" ±", ""], [each.spread_entry() for each in line.entries], style=line.style)
        entries = [replace(each, spread=None) for each in line.entries]
        lines.append(replace(line, entries=entries, beneath=[spreads] if row.has_spread else []))
    return replace(table, lines=lines)


def _with_asides(table: Table, rows: Sequence[Row], width: int) -> Table:
    """Add the source if it fits, and then the venue."""
    for titles in (["venue", "source"], ["source"]):
        lines = [
            replace(line, asides=[getattr(row, title) for title in titles])
            for row, line in zip(rows, table.lines, strict=True)
        ]
        wider = replace(table, aside_titles=titles, lines=lines)
        if any(line.asides[0] for line in lines) and _fits(wider, width):
            return wider
    return table


def _narrow(table: Table, comparison: Comparison) -> Table:
    """Keep one decimal, and move the backbone, ±, difference and gain under the name."""
    count = comparison.sessions + len(comparison.summaries)
    lines = []
    for row, line in zip(comparison.rows, table.lines, strict=True):
        entries = line.entries[:count]
        parts = _narrow_parts(comparison, row, entries)
        if row.backbone:  # it shares the first of those lines, which saves one
            title, cells = parts.pop(0) if parts else ("", [Entry()] * count)
            parts.insert(0, (f"{_abridged(row.backbone)} {title}".strip(), cells))
        beneath = [Line([f" {title}"], cells[:count], style=line.style) for title, cells in parts]
        entries = [replace(each, spread=None, digits=1) for each in entries]
        lines.append(replace(line, words=[row.name], entries=entries, beneath=beneath))
    return Table(table.title, ["method, backbone"], table.number_titles[:count], lines)


def _narrow_parts(
    comparison: Comparison, row: Row, entries: Sequence[Entry]
) -> list[tuple[str, list[Entry]]]:
    parts = []
    if row.has_spread:
        parts.append(("±", [each.spread_entry() for each in entries]))
    if row.reference and comparison.has_differences:
        unused = [None] * (comparison.sessions - len(row.accuracy))
        summary = [row.difference("mean"), row.difference("drop")]
        parts.append(("Δ", _signed([*row.session_differences(), *unused, *summary])))
    if comparison.gain_of and row is not comparison.gain_of:
        gains = [comparison.gain(row, "last"), comparison.gain(row, "mean")]
        parts.append(("gain", _signed([*[None] * (comparison.sessions - 1), *gains, None])))
    return parts


def _signed(values: Sequence[float | None]) -> list[Entry]:
    """From ten points up, drop the decimal, so that the column keeps its width."""
    return [Entry(each, signed=True, digits=1 if abs(each or 0) < 9.95 else 0) for each in values]


def _abridged(backbone: str) -> str:
    for words in ("ImageNet pre-trained", "self-supervised pre-training", "pre-trained"):
        backbone = backbone.replace(f" ({words})", " pre")
    return backbone


def _seeds_sentences(rows: Sequence[Row]) -> list[str]:
    """Say which runs were pooled, unless a sweep made them all."""
    sentences = (
        seeds_sentence(row)
        for row in rows
        if not all(each.sweep or is_named_by_sweep(each.run.name) for each in row.origins)
    )
    return list(dict.fromkeys(filter(None, sentences)))
