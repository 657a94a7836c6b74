"""The list that `fscil runs` prints: one line for each run, in which no name is broken."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from fscil_tui.report.table import number_text
from fscil_tui.report.tables.run_facts import progress_words
from fscil_tui.store.listing import Listing
from fscil_tui.store.sweeps import Sweep, is_named_by_sweep

NUMBERS = ("first", "last", "mean")
SHED_FIRST = ("note", "first", "progress", "mean", "tags")  # when the terminal is narrow
GAP = "  "


def caveats(run: Listing) -> str:
    """Why its result does not compare with others. A method's own settings are no such reason."""
    return "; ".join(str(mark) for mark in run.marks if mark.is_caveat)


def run_list(runs: Sequence[Listing], sweeps: Sequence[Sweep], width: int) -> list[Text]:
    """A line may still be wider than `width`, if the names alone are."""
    signs = {
        text: f"({n})" for n, text in enumerate(dict.fromkeys(filter(None, map(caveats, runs))), 1)
    }
    places = {
        name: (sweep, number)
        for sweep in reversed(sweeps)
        for number, name in enumerate(sweep.run_names, 1)
        if is_named_by_sweep(name)
    }
    rows = []
    for run in runs:
        name = run.run.name
        if name in places:
            sweep, number = places[name]
            name = f"{sweep.name}/{number} {sweep.label_of(name, run.info)}"
        rows.append(
            {
                "run": f"{name} {signs.get(caveats(run), '')}".rstrip(),
                "dataset": run.dataset,
                "protocol": run.protocol,
                "method": run.method,
                "state": run.status.state,
                "progress": "" if run.status.state == "done" else progress_words(run.status),
                **{key: number_text(value) for key, value in run.headline().items()},
                "tags": " ".join(run.annotations.tags),
                "note": " ".join(run.annotations.note.split()),
            }
        )
    widths = {key: max(cell_len(row[key]) for row in rows) for key in rows[0]}
    widths = {key: max(own, len(key)) for key, own in widths.items() if own}
    for key in SHED_FIRST:
        if sum(widths.values()) + len(GAP) * (len(widths) - 1) > width:
            widths.pop(key, None)

    def line(row: dict[str, str], style: str = "") -> Text:
        padded = ((row[key], " " * (own - cell_len(row[key])), key) for key, own in widths.items())
        cells = (pad + text if key in NUMBERS else text + pad for text, pad, key in padded)
        return Text(GAP.join(cells).rstrip(), style)

    titles = line({key: key for key in widths}, "bold")
    footnotes = (Text(f"{sign} {text}", "dim") for text, sign in signs.items())
    return [titles, *map(line, rows), *footnotes]
