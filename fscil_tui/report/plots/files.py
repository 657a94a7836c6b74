"""Write a figure of stored results to a file, with its caption beside it."""

import io
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from fscil_tui.classifiers.interface import Floats, class_means
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.files import STAMP, is_stamped, output_file, write_output
from fscil_tui.memory import require_memory
from fscil_tui.report.formats import Size
from fscil_tui.report.metrics import metric_key
from fscil_tui.report.plots import panels
from fscil_tui.report.plots.captions import curves_caption, panels_caption
from fscil_tui.report.plots.curves import session_curves
from fscil_tui.report.plots.style import STYLE, families_for
from fscil_tui.report.rows import Row
from fscil_tui.report.selection import LANDMARKS, NONE, Choices, comparisons_for
from fscil_tui.report.tables.escaping import latex_text
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import read_features
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

log = logging.getLogger(__name__)

SUFFIXES = (".pdf", ".svg", ".png")
BYTES_PER_CELL = 100  # Matplotlib colours a whole matrix in float64, and copies it
PANEL_FIGURES = {
    "relations": panels.relation_matrices,
    "confusion": panels.confusion_matrices,
    "tsne": panels.prototype_maps,
}


def plot(
    store: Store,
    references: Sequence[str],
    kind: str,
    choices: Choices,
    size: Size | None,
    path: Path,
    *,
    force: bool = False,
) -> str:
    """Write a figure of this kind, and return its caption."""
    files = _outputs(path, force=force)
    if kind == "curves":
        return write_curves(_curves_rows(store, references, choices), size, path, force=force)
    rows = _panel_rows(store, references, choices)
    described = panels_caption(kind, rows)
    names, caption = described.names, described.text
    if kind == "relation-change":
        before, after = _two_prototypes([row.origins[0].run for row in rows])
        draw = partial(panels.relation_change, names, before, after, size or "one-column")
        return _write(draw, names, caption, files)
    if len(rows) > panels.MOST_PANELS:
        raise InputError(
            f"this makes {len(rows)} panels, and the limit is {panels.MOST_PANELS}; name fewer"
        )
    origins = (row.origins[0] for row in rows)
    details = [ClassDetails.read(each.run.details_file(each.number)) for each in origins]
    classes = [len(each.names) for each in details]
    require_memory(
        BYTES_PER_CELL * sum(count**2 for count in classes),
        f"this figure of {max(classes):,} classes",
        "Draw fewer runs at once, or use a machine with more memory",
    )
    size = size or ("two-column" if len(rows) > 1 else "one-column")
    draw = partial(PANEL_FIGURES[kind], list(zip(names, details, strict=True)), size)
    return _write(draw, [*names, *(n for each in details for n in each.names)], caption, files)


def write_curves(rows: Sequence[Row], size: Size | None, path: Path, *, force: bool = False) -> str:
    """Draw our rows in the order they were named, then the others. Returns the caption."""
    files = _outputs(path, force=force)
    if all(value is None for row in rows for value in row.accuracy):
        raise InputError("there is no curve to draw: no row has a number in this metric")
    ours = sorted((row for row in rows if row.result), key=lambda row: row.place)
    others = sorted((row for row in rows if not row.result), key=lambda row: -(row.last or 0))
    caption = curves_caption([*ours, *others])
    draw = partial(session_curves, [*ours, *others], caption.names, size or "one-column")
    return _write(draw, [*caption.names, rows[0].dataset], caption.text, files)


def caption_file(figure_file: Path) -> Path:
    return figure_file.with_suffix(".caption.txt")


def _outputs(path: Path, *, force: bool) -> dict[str, Path]:
    """Where the figure and its captions go, by ending. A caption is ours if its figure is."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: the file's name should end in {', '.join(SUFFIXES)}")
    files = {suffix: output_file(path, force=force, is_ours=is_stamped(path))}
    is_ours = any(map(is_stamped, (path, *map(path.with_suffix, SUFFIXES))))
    for ending in (".caption.txt", ".caption.tex")[: 1 + (suffix == ".pdf")]:
        files[ending] = output_file(path.with_suffix(ending), force=force, is_ours=is_ours)
    return files


def _write(
    draw: Callable[[], Figure], texts: Sequence[str], caption: str, files: dict[str, Path]
) -> str:
    # Drawn in memory, since Matplotlib's PDF writer hides a full disk behind another error.
    suffix, picture = next(iter(files)), io.BytesIO()
    families, problem = families_for(texts)
    style: dict[Any, Any] = STYLE | {"font.family": families}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # Matplotlib would warn of each character, each time that it measures one.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw().savefig(picture, format=suffix[1:], metadata={"Creator": STAMP})
    contents = {
        suffix: picture.getvalue(),
        ".caption.txt": f"{caption}\n".encode(),
        ".caption.tex": f"\\caption{{{latex_text(caption)}}}\n".encode(),
    }
    for ending, file in files.items():
        write_output(file, contents[ending])
    if problem:
        log.warning(problem)
    return caption


def _curves_rows(store: Store, references: Sequence[str], choices: Choices) -> list[Row]:
    if not (choices.published or choices.backbones):
        choices = replace(choices, only_among=LANDMARKS)
    rows = [row for each in comparisons_for(store, references, choices) for row in each.rows]
    if len(datasets := sorted({row.dataset for row in rows})) > 1:
        raise InputError(
            f"these runs are on {' and '.join(datasets)}; plot one data set at a time, by naming "
            "its runs or with --dataset"
        )
    return rows


def _panel_rows(store: Store, references: Sequence[str], choices: Choices) -> list[Row]:
    """A row for each panel: each named run, and the first seed of each cell of a sweep."""
    others = choices.published or choices.backbones or choices.row_files
    if others or metric_key(choices.metric) != "accuracy":
        log.warning("--published, --backbone, --rows and --metric apply only to --kind curves")
    choices = replace(
        choices, published=[NONE], backbones=[], row_files=[], metric="all", runs_apart=True
    )
    rows = [row for each in comparisons_for(store, references, choices) for row in each.rows]
    rows.sort(key=lambda row: row.place)
    return [replace(row, notes=row.each_seed[0].notes) for row in rows]


def _two_prototypes(runs: Sequence[Run]) -> tuple[Floats, Floats]:
    if len(runs) != 2:
        raise InputError(
            "relation-change takes two runs, or a sweep of two cells: the reference, then the "
            "changed one"
        )
    (classes, before), (others, after) = map(_base_prototypes, runs)
    if classes != others:
        raise InputError(f"{runs[0].name} and {runs[1].name} have different base classes")
    return before, after


def _base_prototypes(run: Run) -> tuple[list[str], Floats]:
    """The base classes' names, and their means in the backbone's features."""
    features = read_features(run.features_file)
    base = features.train_sessions == BASE
    backbone, *_ = features.model.split(features.train_features[base]).values()
    prototypes = class_means(backbone, features.train_labels[base])
    return features.class_names[: len(prototypes)], prototypes
