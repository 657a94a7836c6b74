"""Choosing the rows that ours are set beside: published, measured by this project, or a user's."""

from collections.abc import Sequence
from pathlib import Path

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.report.measured import reproduced_rows
from fscil_tui.report.published_files import bare
from fscil_tui.report.references import Warn
from fscil_tui.report.rows import Row, published_rows, rows_in

ALL, NONE = "all", "none"
LANDMARKS = ("CEC", "CLOM", "CTRL-FSCIL", "NC-FSCIL")  # what a figure shows unless told otherwise


def bundled_rows(datasets: Sequence[str]) -> list[Row]:
    return [row for row in (*published_rows(), *reproduced_rows()) if row.dataset in datasets]


def added_rows(files: Sequence[Path]) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    for path in dict.fromkeys(path.expanduser() for path in files):
        if not path.exists():
            raise InputError(f"--rows {path}: there is no such file")
        for row in rows_in(path):
            if rows.setdefault((row.dataset, row.name), row) is not row:
                raise InputError(f"{path}: an earlier file has {row.name!r} too; rename one")
    return list(rows.values())


def chosen_rows(
    datasets: Sequence[str],
    names: Sequence[str],
    backbones: Sequence[str],
    added: Sequence[Row],
    warn: Warn,
) -> list[Row]:
    """Without `names`, all of them. Added rows always stay, in place of any of their name."""
    bundled, own = bundled_rows(datasets), {(row.dataset, row.name) for row in added}
    rows = _by_name(bundled, names, added, datasets)
    if backbones:
        _check_backbones(bundled, backbones, datasets)
        kept = [row for row in rows if any(_has_backbone(row, each) for each in backbones)]
        if len(rows) < len(bundled):
            for row in (row for row in rows if row not in kept):
                warn(f"left out {row.name}: its backbone is {row.backbone or 'not known'}")
        rows = kept
    for row in (row for row in rows if (row.dataset, row.name) in own):
        warn(f"your row {row.name} takes the place of the published one")
    return [*(row for row in rows if (row.dataset, row.name) not in own), *added]


def _by_name(
    bundled: list[Row], names: Sequence[str], added: Sequence[Row], datasets: Sequence[str]
) -> list[Row]:
    known = [row.name for row in (*bundled, *added)]
    wanted = {name.strip().casefold() for name in names}
    for name in names:
        if name.strip().casefold() not in (ALL, NONE, *map(str.casefold, known)):
            hint = suggest(name, sorted(set(known))) if known else "it has none"
            raise InputError(f"{' or '.join(datasets)} has no published row {name!r}; {hint}")
    if not names or ALL in wanted:
        return bundled
    return [row for row in bundled if row.name.casefold() in wanted]


def _has_backbone(row: Row, backbone: str) -> bool:
    """What stands in brackets may be left out."""
    spellings = (bare(row.backbone), bare(row.backbone.partition("(")[0]))
    return bool(row.backbone) and bare(backbone) in spellings


def _check_backbones(rows: list[Row], backbones: Sequence[str], datasets: Sequence[str]) -> None:
    known = sorted({row.backbone.partition(" (")[0] for row in rows} - {""})
    for backbone in backbones:
        if not any(_has_backbone(row, backbone) for row in rows):
            hint = f"choose from {', '.join(known)}" if known else "it has none"
            raise InputError(
                f"{' or '.join(datasets)} has no published row on the backbone {backbone!r}; {hint}"
            )
