"""Figures for papers. Each fits a column or a page's width, and prints in grey."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fscil_tui.classifiers.interface import Floats
from fscil_tui.report.diagnostics import pair_relations
from fscil_tui.report.rows import DATASET_TITLES, Row
from fscil_tui.store.class_details import ClassDetails

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a name is a dollar sign
}
# Okabe and Ito's colours, which people with any common colour blindness tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
PANEL_INCHES = 3.4
MOST_NAMED_CLASSES = 30

Panels = Sequence[tuple[str, ClassDetails]]


def session_curves(ours: Sequence[Row], published: Sequence[Row]) -> Figure:
    figure = Figure((5.5, 3.2))
    axes = figure.subplots()
    rows = sorted([*ours, *published], key=lambda row: -row.accuracy[-1])
    lines, labels = [], []
    for row, colour, marker in zip(rows, cycle(COLOURS), cycle("os^Dv<>PX")):
        look: dict[str, Any] = (
            {"lw": 1.8} if row.result else {"lw": 0.9, "ls": "--", "mfc": "white"}
        )
        lines += axes.plot(row.accuracy, color=colour, marker=marker, ms=3.5, **look)
        sign = "*" if row.notes else ""
        kind = sign if row.result else " (published)"
        facts = ", ".join(filter(None, (row.backbone, f"{row.accuracy[-1]:.2f}")))
        labels.append(f"{row.name}{kind}\n{facts}")
    axes.set(xlabel="Session", ylabel="Accuracy on all classes so far (%)")
    axes.set(title=DATASET_TITLES.get(ours[0].dataset, ours[0].dataset))
    axes.set_xticks(range(max(len(row.accuracy) for row in rows)))
    axes.grid(axis="y", linewidth=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines, labels, loc="outside right upper")
    marks = [f"* {row.name}: {'; '.join(row.notes)}." for row in ours if row.notes]
    caveat = "Runs report their last epoch; published rows may choose theirs on test data."
    figure.supxlabel(_wrapped([*marks, caveat], 120), x=0.01, ha="left", fontsize=6)
    return figure


def relation_matrices(panels: Panels) -> Figure:
    matrices = [np.where(np.eye(len(d.names)), np.nan, d.relations) for _, d in panels]
    return _matrices(panels, matrices, "viridis", "Cosine", ("Class", "Class"))


def confusion_matrices(panels: Panels) -> Figure:
    matrices = [100 * d.confusion / d.confusion.sum(1, keepdims=True).clip(1) for _, d in panels]
    labels = ("Predicted class", "True class")
    return _matrices(panels, matrices, "Blues", "Test images (%)", labels, gamma=0.5)


def relation_change(names: Sequence[str], before: Floats, after: Floats) -> Figure:
    """CLOM's Fig. 3, from two runs' base prototypes."""
    inherent = pair_relations(before)
    change = (pair_relations(after) - inherent)[np.argsort(inherent)]
    ranks = np.arange(len(change))
    figure = Figure((PANEL_INCHES, 2.6))
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.scatter(ranks, change, s=max(3, 200 / len(ranks)), color=COLOURS[0], alpha=0.5, lw=0)
    if len(ranks) > 3:
        fit = np.polynomial.Polynomial.fit(ranks, change, deg=3)
        axes.plot(ranks, fit(ranks), color=COLOURS[1], label="cubic fit")
        axes.legend()
    axes.set(xlabel="Pairs of base classes, from least to most related", ylabel="Change in cosine")
    axes.set_title(_wrapped([f"From {names[0]} to {names[1]}"], 50))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def prototype_maps(panels: Panels) -> Figure:
    """t-SNE of the prototypes' cosine distances, with a fixed seed."""
    from sklearn.manifold import TSNE

    figure, all_axes = _panel_grid(len(panels))
    for axes, (title, details) in zip(all_axes, panels, strict=True):
        distances = np.sqrt((2 - 2 * details.relations).clip(min=0))
        perplexity = min(15.0, (len(distances) - 1) / 3)
        mapper = TSNE(metric="precomputed", init="random", perplexity=perplexity, random_state=0)
        points, novel = mapper.fit_transform(distances), details.sessions > 0
        axes.scatter(points[~novel, 0], points[~novel, 1], s=7, color=COLOURS[0], label="base")
        axes.scatter(
            points[novel, 0], points[novel, 1], s=10, color=COLOURS[1], marker="^", label="novel"
        )
        _name_points(axes, points, details.names)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _name_points(axes: Axes, points: Floats, names: Sequence[str]) -> None:
    """As many names as fit without covering each other or a point."""
    axes.margins(0.1)
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox([centre - 1, centre + 1]) for centre in axes.transData.transform(points)]
    for point, name in zip(points, names, strict=True):
        label = axes.annotate(
            name, point, (0, 2.5), textcoords="offset points", ha="center", size=5
        )
        if (box := label.get_window_extent()).count_overlaps(taken):
            label.remove()
        else:
            taken.append(box)


def _matrices(
    panels: Panels,
    matrices: Sequence[np.ndarray],
    colours: str,
    scale: str,
    labels: tuple[str, str],
    gamma: float = 1.0,
) -> Figure:
    """Side by side on one colour scale, with the border between base and novel classes."""
    figure, all_axes = _panel_grid(len(panels), extra_inches=0.6)
    norm = PowerNorm(gamma, min(map(np.nanmin, matrices)), max(map(np.nanmax, matrices)))
    for axes, (title, details), matrix in zip(all_axes, panels, matrices, strict=True):
        image = axes.imshow(matrix, cmap=colours, norm=norm, interpolation="none")
        classes, base = len(details.names), int((details.sessions == 0).sum())
        if base < classes:
            for draw in (axes.axhline, axes.axvline):
                draw(base - 0.5, color=COLOURS[1], linewidth=0.8)
            top = axes.secondary_xaxis("top")
            top.set_ticks([(base - 1) / 2, (base + classes - 1) / 2], ["base", "novel"])
            top.tick_params(length=0)
        if classes <= MOST_NAMED_CLASSES:
            axes.set_xticks(range(classes), details.names, rotation=90, size=6)
            axes.set_yticks(range(classes), details.names, size=6)
        axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    figure.colorbar(image, ax=all_axes, label=scale, shrink=0.7)
    return figure


def _wrapped(paragraphs: Sequence[str], width: int) -> str:
    """Matplotlib's own wrapping reads $ as mathematics, whatever STYLE says."""
    return "\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)


def _panel_grid(count: int, extra_inches: float = 0.0) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure((PANEL_INCHES * columns + extra_inches, PANEL_INCHES * rows))
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
