"""From results in the store to a figure's file."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fscil_tui.classifiers.interface import Floats, class_means
from fscil_tui.components import suggest
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.report import figures
from fscil_tui.report.rows import Row, by_table, published_rows, result_row
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import read_features
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

SUFFIXES = (".pdf", ".svg", ".png")
LANDMARKS = ("CEC", "CLOM", "CTRL-FSCIL", "NC-FSCIL")
PANEL_FIGURES = {
    "relations": figures.relation_matrices,
    "confusion": figures.confusion_matrices,
    "tsne": figures.prototype_maps,
}


def plot(
    store: Store, references: Sequence[str], kind: str, published: Sequence[str], path: Path
) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the file's name should end in {', '.join(SUFFIXES)}")
    results = [store.find_finished(reference) for reference in references]
    rows = [result_row(*result) for result in results]
    with matplotlib.rc_context(figures.STYLE):
        if kind == "curves":
            figure = _curves(rows, published)
        elif kind == "relation-change":
            figure = _relation_change([run for run, _ in results])
        else:
            details = [ClassDetails.read(run.details_file(number)) for run, number in results]
            figure = PANEL_FIGURES[kind]([(r.name, d) for r, d in zip(rows, details, strict=True)])
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower())


def _curves(ours: list[Row], wanted: Sequence[str]) -> Figure:
    if len(datasets := sorted(by_table(ours))) > 1:
        raise InputError(f"these runs are on {' and '.join(datasets)}; plot one data set at a time")
    at_hand = {row.name: row for row in published_rows() if row.dataset == datasets[0]}
    for name in wanted:
        if name not in at_hand:
            hint = suggest(name, list(at_hand)) if at_hand else "it has none"
            raise InputError(f"{datasets[0]} has no published row {name!r}; {hint}")
    return figures.session_curves(ours, [at_hand[n] for n in wanted or LANDMARKS if n in at_hand])


def _relation_change(runs: list[Run]) -> Figure:
    if len(runs) != 2:
        raise InputError("relation-change takes two runs: the reference, then the changed one")
    (classes, before), (others, after) = map(_base_prototypes, runs)
    if classes != others:
        raise InputError(f"{runs[0].name} and {runs[1].name} have different base classes")
    return figures.relation_change([run.name for run in runs], before, after)


def _base_prototypes(run: Run) -> tuple[list[str], Floats]:
    """In the backbone's own features, which every method has."""
    features = read_features(run.features_file)
    base = features.train_sessions == BASE
    backbone, *_ = features.model.split(features.train_features[base]).values()
    prototypes = class_means(backbone, features.train_labels[base])
    return features.class_names[: len(prototypes)], prototypes
