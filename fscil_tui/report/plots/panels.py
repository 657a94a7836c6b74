"""Figures of classes, samples and sessions, with a panel for each result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from rich.cells import cell_len, chop_cells

from fscil_tui.classifiers.interface import Floats, l2_normalise_parts
from fscil_tui.data.protocol import Ints
from fscil_tui.report.formats import INCHES, Size
from fscil_tui.report.plots.style import COLOURS, LETTERS_PER_INCH, wrapped
from fscil_tui.report.results.diagnostics import pair_relations
from fscil_tui.report.rows import Sessions
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet

NAMED_CLASSES_PER_INCH = 8
LONGEST_CLASS_NAME = 16
MOST_PANELS = 24
SAMPLED_CLASSES, SAMPLES_PER_CLASS = 10, 50
POINTS_PER_INCH = 24  # of a cell's width, for the font of its number
NAME_BOX = {"boxstyle": "round,pad=0.15", "fc": "white", "lw": 0.5, "alpha": 0.85}

Panels = Sequence[tuple[str, ClassDetails]]


@dataclass(frozen=True)
class Samples:
    """Test images of the first few base classes and the first few novel ones."""

    names: list[str]
    base_classes: int  # how many of those names
    features: Floats
    labels: Ints

    @classmethod
    def of(cls, features: FeatureSet) -> "Samples":
        base = features.pools().base_classes
        tested = np.unique(features.test_labels)
        novel = tested[tested >= base][: SAMPLED_CLASSES // 2]
        chosen = [*tested[tested < base][: SAMPLED_CLASSES - len(novel)], *novel]
        rows = [np.flatnonzero(features.test_labels == each)[:SAMPLES_PER_CLASS] for each in chosen]
        return cls(
            [features.class_names[label] for label in chosen],
            len(chosen) - len(novel),
            l2_normalise_parts(features.test_features[np.concatenate(rows)], features.model),
            np.repeat(np.arange(len(rows)), list(map(len, rows))),
        )


def accuracy_matrices(panels: Sequence[tuple[str, list[Sessions]]], size: Size) -> Figure:
    figure, all_axes, side = _panel_grid(panels, size)
    for axes, (_, rows) in zip(all_axes, panels, strict=True):
        matrix = np.array([[*row, *[None] * (len(rows) - len(row))] for row in rows], dtype=float)
        image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        if (font := min(8, POINTS_PER_INCH * (side - 0.5) / len(rows))) >= 5:
            for after, of in np.argwhere(~np.isnan(matrix)):
                colour = "white" if (value := matrix[after, of]) > 60 else "black"
                axes.text(of, after, f"{value:.1f}", ha="center", va="center", size=font, c=colour)
        axes.locator_params(integer=True, nbins=12)
        axes.set(xlabel="Classes of session", ylabel="After session")
    label, aspect = "Accuracy (%)", 9 * INCHES[size]
    figure.colorbar(image, ax=all_axes, label=label, location="bottom", aspect=aspect, pad=0.02)
    _make_square(figure, all_axes)
    return figure


def sample_maps(panels: Sequence[tuple[str, Samples]], size: Size) -> Figure:
    """Draw a seeded t-SNE of the L2-normalised features, naming each class at its median."""
    from sklearn.manifold import TSNE

    figure, all_axes, _ = _panel_grid(panels, size)
    for axes, (_, samples) in zip(all_axes, panels, strict=True):
        perplexity = min(30.0, (len(samples.labels) - 1) / 3)
        points = TSNE(perplexity=perplexity, random_state=0).fit_transform(samples.features)
        for label, (name, colour) in enumerate(zip(samples.names, COLOURS, strict=False)):
            own = points[samples.labels == label]
            marker = "o" if label < samples.base_classes else "^"
            axes.scatter(own[:, 0], own[:, 1], s=6, color=colour, marker=marker, lw=0, alpha=0.8)
            (x, y), text = np.median(own, axis=0), _shortened(name)
            box = NAME_BOX | {"ec": colour}
            axes.annotate(
                text, (x, y), (0, 7), textcoords="offset points", ha="center", size=5.5, bbox=box
            )
        axes.set(xticks=[], yticks=[])
        axes.margins(0.12)
    kinds = [Line2D([], [], color="grey", marker=marker, ms=3, lw=0) for marker in "o^"]
    figure.legend(kinds, ["base", "novel"], loc="outside lower center", ncols=2)
    _make_square(figure, all_axes)
    return figure


def relation_matrices(panels: Panels, size: Size) -> Figure:
    matrices = [np.where(np.eye(len(d.names)), np.nan, d.relations) for _, d in panels]
    return _matrices(panels, size, matrices, "viridis", "Cosine", ("Class", "Class"))


def confusion_matrices(panels: Panels, size: Size) -> Figure:
    matrices = [100 * d.confusion / d.confusion.sum(1, keepdims=True).clip(1) for _, d in panels]
    labels = ("Predicted class", "True class")
    return _matrices(panels, size, matrices, "Blues", "Test images (%)", labels, gamma=0.5)


def relation_change(names: Sequence[str], before: Floats, after: Floats, size: Size) -> Figure:
    """Draw how the cosines of base prototypes change from one run to another (CLOM's Fig. 3)."""
    inherent = pair_relations(before)
    change = (pair_relations(after) - inherent)[np.argsort(inherent)]
    ranks = np.arange(len(change))
    figure = Figure((INCHES[size], 2.6))
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.scatter(ranks, change, s=max(3, 200 / len(ranks)), color=COLOURS[0], alpha=0.5, lw=0)
    if len(ranks) > 3:
        fit = np.polynomial.Polynomial.fit(ranks, change, deg=3)
        axes.plot(ranks, fit(ranks), color=COLOURS[1], label="cubic fit")
        figure.legend(loc="outside lower center")
    axes.set(xlabel="Pairs of base classes, from least to most related", ylabel="Change in cosine")
    axes.set_title(wrapped(f"From {names[0]} to {names[1]}", _letters_in(INCHES[size] - 0.6)))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def prototype_maps(panels: Panels, size: Size) -> Figure:
    """Draw a seeded t-SNE of the prototypes' cosine distances."""
    from sklearn.manifold import TSNE

    figure, all_axes, _ = _panel_grid(panels, size)
    maps = []
    for axes, (_, details) in zip(all_axes, panels, strict=True):
        distances = np.sqrt((2 - 2 * details.relations).clip(min=0))
        perplexity = min(15.0, (len(distances) - 1) / 3)
        mapper = TSNE(metric="precomputed", init="random", perplexity=perplexity, random_state=0)
        points, novel = mapper.fit_transform(distances), details.sessions > 0
        (x, y), base = points.T, ~novel
        axes.scatter(x[base], y[base], s=7, color=COLOURS[0], label="base")
        axes.scatter(x[novel], y[novel], s=10, color=COLOURS[1], marker="^", label="novel")
        axes.set(xticks=[], yticks=[])
        axes.margins(0.12)
        maps.append(points)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    _make_square(figure, all_axes)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the names are placed for this layout
    for axes, points, (_, details) in zip(all_axes, maps, panels, strict=True):
        _name_points(axes, points, list(map(_shortened, details.names)))
    return figure


def _name_points(axes: Axes, points: Floats, names: Sequence[str]) -> None:
    """Label as many points as fit without covering a name, a point or the frame."""
    frame = axes.get_window_extent()
    taken = [Bbox([centre - 2.5, centre + 2.5]) for centre in axes.transData.transform(points)]
    for point, name in zip(points, names, strict=True):
        label = axes.annotate(
            name, point, (0, 2.2), textcoords="offset points", ha="center", va="bottom", size=5
        )
        box = label.get_window_extent()
        if box.count_overlaps(taken) or not (frame.containsx(box.x0) and frame.containsx(box.x1)):
            label.remove()
        else:
            taken.append(box)


def _matrices(
    panels: Panels,
    size: Size,
    matrices: Sequence[np.ndarray],
    colours: str,
    scale: str,
    labels: tuple[str, str],
    gamma: float = 1.0,
) -> Figure:
    """Draw matrices on one colour scale, with the border between base and novel classes."""
    figure, all_axes, side = _panel_grid(panels, size)
    norm = PowerNorm(gamma, min(map(np.nanmin, matrices)), max(map(np.nanmax, matrices)))
    for axes, (_, details), matrix in zip(all_axes, panels, matrices, strict=True):
        image = axes.imshow(matrix, cmap=colours, norm=norm, interpolation="none", aspect="auto")
        classes, base = len(details.names), int((details.sessions == 0).sum())
        if base < classes:
            for draw in (axes.axhline, axes.axvline):
                draw(base - 0.5, color=COLOURS[1], linewidth=0.8)
            top = axes.secondary_xaxis("top")
            top.set_ticks([(base - 1) / 2, (base + classes - 1) / 2], ["base", "novel"])
            top.tick_params(length=0)
        names = list(map(_shortened, details.names))
        room = side - 0.3 - max(map(cell_len, names)) / (1.3 * LETTERS_PER_INCH)
        if classes <= NAMED_CLASSES_PER_INCH * room:
            axes.set_xticks(range(classes), names, rotation=90, size=6)
            axes.set_yticks(range(classes), names, size=6)
        else:
            axes.locator_params(integer=True, nbins=5)
        axes.set(xlabel=labels[0], ylabel=labels[1])
    aspect = 9 * INCHES[size]
    figure.colorbar(image, ax=all_axes, label=scale, location="bottom", aspect=aspect, pad=0.02)
    _make_square(figure, all_axes)
    return figure


def _shortened(name: str) -> str:
    if cell_len(name) <= LONGEST_CLASS_NAME:
        return name
    return chop_cells(name, LONGEST_CLASS_NAME - 1)[0] + "…"


def _letters_in(inches: float) -> int:
    return int(LETTERS_PER_INCH * inches)


def _panel_grid(
    panels: Sequence[tuple[str, object]], size: Size
) -> tuple[Figure, list[Axes], float]:
    """Make a figure of titled panels, and return it with their axes and width in inches."""
    count = len(panels)
    if size == "one-column":
        columns = 1 if count <= 2 else 2
    else:
        columns = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    rows, side = -(-count // columns), INCHES[size] / columns
    titles = [wrapped(title, _letters_in(side - 0.5)) for title, _ in panels]
    figure = Figure((INCHES[size], rows * (side + 1)))
    all_axes = [figure.add_subplot(rows, columns, n, title=t) for n, t in enumerate(titles, 1)]
    return figure, all_axes, side


def _make_square(figure: Figure, all_axes: Sequence[Axes]) -> None:
    """Make the panels square by the figure's height. A fixed aspect would cut off the titles."""
    figure.draw_without_rendering()
    box = all_axes[0].get_window_extent()
    rows = len({round(axes.get_position().y0, 3) for axes in all_axes})
    figure.set_figheight(figure.get_figheight() + rows * (box.width - box.height) / figure.dpi)
