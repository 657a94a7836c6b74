"""Write a figure of stored results to a file, with its caption beside it."""

import hashlib
import io
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from fscil_tui.classifiers.interface import Floats, class_means
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.stored_identity import missing_record_error
from fscil_tui.files import STAMP, is_stamped, output_file, write_output
from fscil_tui.memory import require_memory
from fscil_tui.metrics import metric_key
from fscil_tui.report.formats import Size
from fscil_tui.report.plots import panels
from fscil_tui.report.plots.captions import Caption, curves_caption, panels_caption
from fscil_tui.report.plots.curves import session_curves
from fscil_tui.report.plots.style import STYLE, families_for
from fscil_tui.report.plots.swept import swept_curves
from fscil_tui.report.results.across import Across
from fscil_tui.report.results.selection import LANDMARKS, NONE, Choices, comparisons_for
from fscil_tui.report.rows import Row, Sessions
from fscil_tui.report.tables.escaping import latex_comment, latex_text
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store

log = logging.getLogger(__name__)

SUFFIXES = (".pdf", ".svg", ".png")
BYTES_PER_CELL = 100  # Matplotlib colours a whole matrix in float64, and copies it


def _class_details(row: Row) -> ClassDetails:
    origin = row.origins[0]
    return origin.run.details(origin.number)


def _accuracy_matrix(row: Row) -> list[Sessions]:
    if not row.matrix:
        origin = next(each for each in row.origins if not each.result.accuracy_matrix)
        raise missing_record_error(origin.run, origin.number, "the matrix")
    return row.matrix


def _feature_samples(row: Row) -> panels.Samples:
    origin = row.origins[0]
    options = EvalOptions(hold_out=origin.result.hold_out)  # then no test image is drawn
    return panels.Samples.of(EvalInputs.of(stored_features(origin.run), options).features)


# By kind: what draws the panels, and what reads the content of one.
PANEL_FIGURES: dict[str, tuple[Callable[..., Figure], Callable[[Row], object]]] = {
    "relations": (panels.relation_matrices, _class_details),
    "confusion": (panels.confusion_matrices, _class_details),
    "tsne": (panels.prototype_maps, _class_details),
    "matrix": (panels.accuracy_matrices, _accuracy_matrix),
    "samples": (panels.sample_maps, _feature_samples),
}


@dataclass(frozen=True)
class Target:
    """Where a figure goes, how wide it is, and the first sentence of its caption."""

    path: Path
    size: Size | None = None
    force: bool = False
    caption: str | None = None


def plot(
    store: Store,
    references: Sequence[str],
    kind: str,
    choices: Choices,
    target: Target,
    across: str | None = None,
) -> str:
    """Write a figure of this kind, and return its caption."""
    _output_files(target)  # a file that may not be replaced is refused before any work
    if kind == "curves":
        return write_curves(_curves_rows(store, references, choices), target)
    if kind == "sweep":
        return _write_swept(store, references, choices, target, across)
    rows = _panel_rows(store, references, choices, as_pools=kind == "matrix")
    caption = panels_caption(kind, rows)
    if kind == "relation-change":
        before, after = _prototypes_of_pair([row.origins[0].run for row in rows])
        size = target.size or "one-column"
        change = partial(panels.relation_change, caption.names, before, after, size)
        return _write(change, caption, target)
    if len(rows) > (limit := panels.MOST_PANELS):
        raise InputError(f"this makes {len(rows)} panels, and the limit is {limit}; name fewer")
    figure, read = PANEL_FIGURES[kind]
    contents = list(map(read, rows))
    details = [each for each in contents if isinstance(each, ClassDetails)]
    require_memory(
        BYTES_PER_CELL * sum(len(each.names) ** 2 for each in details),
        f"this figure of {max((len(each.names) for each in details), default=0):,} classes",
        "Draw fewer runs at once, or use a machine with more memory",
    )
    size = target.size or ("two-column" if len(rows) > 1 else "one-column")
    draw = partial(figure, list(zip(caption.names, contents, strict=True)), size)
    names = [name for each in contents for name in getattr(each, "names", ())]
    return _write(draw, caption, target, names)


def write_curves(rows: Sequence[Row], target: Target) -> str:
    """Draw our rows in the order they were named, then the others, and return the caption."""
    if all(value is None for row in rows for value in row.accuracy):
        raise InputError("there is no curve to draw: no row has a number in this metric")
    ours = sorted((row for row in rows if row.result), key=lambda row: row.place)
    others = sorted((row for row in rows if not row.result), key=lambda row: -(row.last or 0))
    caption = curves_caption([*ours, *others])
    draw = partial(session_curves, [*ours, *others], caption.names, target.size or "one-column")
    return _write(draw, caption, target, [rows[0].dataset])


def _write_swept(
    store: Store, references: Sequence[str], choices: Choices, target: Target, across: str | None
) -> str:
    """Draw the last session along a key, which may change the protocol, as data.shot does."""
    swept = Across.read(store, references, choices, across)
    caption = curves_caption(swept.named_rows(), swept)
    draw = partial(swept_curves, swept, caption.names, target.size or "one-column")
    return _write(draw, caption, target, [swept.setting.label(), swept.title, *swept.values])


def caption_file(figure_file: Path) -> Path:
    return figure_file.with_suffix(".caption.txt")


def _output_files(target: Target) -> dict[str, Path]:
    """Check and return the files by suffix. A caption is ours if a figure holds its digest."""
    path, force = target.path, target.force
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: the file's name should end in {', '.join(SUFFIXES)}")
    files = {suffix: output_file(path, force=force, is_ours=is_stamped(path))}
    figures = (path, *map(path.with_suffix, SUFFIXES))
    for ending in (".caption.txt", ".caption.tex")[: 1 + (suffix == ".pdf")]:
        digest = _digest(file.read_bytes()) if (file := path.with_suffix(ending)).is_file() else ""
        is_ours = any(is_stamped(each, digest) for each in figures)
        files[ending] = output_file(file, force=force, is_ours=is_ours)
    return files


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _write(
    draw: Callable[[], Figure], caption: Caption, target: Target, texts: Sequence[str] = ()
) -> str:
    """Write the figure and its captions. The fonts must cover the rows' names and `texts`."""
    files, text = _output_files(target), caption.text(target.caption)
    comments = "".join(f"{latex_comment(each)}\n" for each in caption.comments)
    contents = {
        ".caption.txt": f"{text}\n{comments}".encode(),
        ".caption.tex": f"{comments}\\caption{{{latex_text(text)}}}\n".encode(),
    }
    creator = " ".join([STAMP, *map(_digest, contents.values())])
    # Drawn in memory, since Matplotlib's PDF writer hides a full disk behind another error.
    suffix, picture = next(iter(files)), io.BytesIO()
    families, problem = families_for([*caption.names, *texts])
    style: dict[Any, Any] = STYLE | {"font.family": families}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # Matplotlib would warn of each character, each time that it measures one.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw().savefig(picture, format=suffix[1:], metadata={"Creator": creator})
    contents[suffix] = picture.getvalue()
    for ending, file in files.items():
        write_output(file, contents[ending])
    if problem:
        log.warning(problem)
    return text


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


def _panel_rows(
    store: Store, references: Sequence[str], choices: Choices, *, as_pools: bool
) -> list[Row]:
    """Return a row for each run and sweep cell. Unless `as_pools`, it has one seed's notes."""
    others = choices.published or choices.backbones or choices.row_files
    if others or metric_key(choices.metric) != "accuracy":
        log.warning("--published, --backbone, --rows and --metric apply only to --kind curves")
    choices = replace(
        choices, published=[NONE], backbones=[], row_files=[], metric="all", runs_apart=True
    )
    rows = [row for each in comparisons_for(store, references, choices) for row in each.rows]
    rows.sort(key=lambda row: row.place)
    return rows if as_pools else [replace(row, notes=row.each_seed[0].notes) for row in rows]


def _prototypes_of_pair(runs: Sequence[Run]) -> tuple[Floats, Floats]:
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
    """Return the base classes' names, and their means in the backbone's features."""
    features = stored_features(run)
    base = features.train_sessions == BASE
    backbone, *_ = features.model.split(features.train_features[base]).values()
    prototypes = class_means(backbone, features.train_labels[base])
    return features.class_names[: len(prototypes)], prototypes
