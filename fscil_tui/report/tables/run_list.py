"""The list that `fscil runs` prints: one line for each run, in which no name is broken."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from fscil_tui.report.run_settings import ShownKey, setting_columns
from fscil_tui.report.table import number_text
from fscil_tui.report.tables.run_facts import listed_name, progress_words
from fscil_tui.store.listing import Listing
from fscil_tui.store.sweeps import Sweep
from fscil_tui.wording import shortened

NUMBERS = ("first", "last", "mean")
GAP = "  "


def run_list(
    runs: Sequence[Listing], sweeps: Sequence[Sweep], keys: Sequence[ShownKey], width: int
) -> list[Text]:
    """Lay out the runs. Columns give way to fit `width`, but names and needed keys stay."""
    caveats = dict.fromkeys(run.caveats for run in runs if run.caveats)
    signs = {text: f"({number})" for number, text in enumerate(caveats, 1)}
    rows = [
        {
            "run": f"{listed_name(run, sweeps)} {signs.get(run.caveats, '')}".rstrip(),
            "dataset": run.dataset,
            "protocol": run.protocol,
            "method": run.method,
            "state": run.status.state,
            "progress": "" if run.status.state == "done" else progress_words(run.status),
            **{key: number_text(value) for key, value in run.headline().items()},
            "tags": " ".join(run.annotations.tags),
            "note": " ".join(run.annotations.note.split()),
        }
        for run in runs
    ]
    columns = {title: [title, *(row[title] for row in rows)] for title in rows[0]}
    shown = [cells for cells in columns.values() if any(cells[1:])]
    alike = [title for title in ("dataset", "method") if len({*columns[title][1:]}) == 1]
    if {*columns["protocol"][1:]} == {"standard"}:  # any other says what the accuracies are of
        alike.insert(0, "protocol")
    early = [columns[title] for title in ("note", *alike, "first", "mean", "progress")]
    room = width - _width([cells for cells in shown if cells not in early])
    settings = setting_columns(keys, runs, room, len(GAP))
    texts = [[each.title, *map(each.cell, runs)] for each in settings]
    for cells, each in zip(texts, settings, strict=True):
        if each.key:
            cells[1:] = (shortened(Text(c), each.width, each.width // 2).plain for c in cells[1:])
        # The column of several keys is never cut, so it comes last.
        shown.insert(shown.index(columns["state"]) if each.key else len(shown), cells)
    spare = [cells for cells, each in zip(texts, settings, strict=True) if not each.is_needed]
    tags = [columns["tags"]] if all(each.key for each in settings) else []
    for cells in (early[0], *reversed(spare), *early[1:], *tags):
        if _width(shown) > width and cells in shown:
            shown.remove(cells)
    titles, *lines = (GAP.join(line).rstrip() for line in zip(*map(_padded, shown), strict=True))
    footnotes = (Text(f"{sign} {text}", "dim") for text, sign in signs.items())
    return [Text(titles, "bold"), *map(Text, lines), *footnotes]


def _width(columns: Sequence[list[str]]) -> int:
    return sum(max(map(cell_len, cells)) + len(GAP) for cells in columns) - len(GAP)


def _padded(cells: list[str]) -> list[str]:
    """Pad a column, which starts with its title, to one width."""
    width = _width([cells])
    return [
        cell.rjust(width) if cells[0] in NUMBERS else set_cell_size(cell, width) for cell in cells
    ]
