"""What a figure's caption says. The image keeps only a sign after each name that has notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fscil_tui.data.facts import dataset_title
from fscil_tui.report.comparison import Comparison, origin_remarks, spread_legend
from fscil_tui.report.pooling import unpooled_sentence
from fscil_tui.report.rows import Row
from fscil_tui.report.tables.table import notes_by_rows

SIGNS = ("*", "†", "‡", "§", "¶")
SUBJECTS = {
    "relations": "cosines between the prototypes after the last session",
    "confusion": "confusion matrix of the last session",
    "tsne": "t-SNE of the prototypes after the last session",
    "relation-change": "change in the cosine of each pair of base prototypes",
}


@dataclass(frozen=True)
class Caption:
    """A caption, and the names that go with it in the image."""

    names: list[str]  # each row's, with its signs
    text: str


def curves_caption(rows: Sequence[Row]) -> Caption:
    comparison = Comparison(rows[0].dataset, list(rows))
    subject = dataset_title(comparison.dataset)
    names, notes = _signed(rows, comparison.notes())
    sources = dict.fromkeys(row.source for row in rows if row.kind == "published")
    sentences = [
        f"{subject}: {comparison.measure}.",
        *spread_legend(rows, "A band spans ±"),
        *notes,
        _backbones(rows),
        *origin_remarks(rows),
        *map(unpooled_sentence, rows),
        f"Sources: {'; '.join(sources)}." if sources else "",
    ]
    return Caption(names, " ".join(filter(None, sentences)))


def panels_caption(kind: str, rows: Sequence[Row]) -> Caption:
    datasets = dict.fromkeys(dataset_title(row.dataset) for row in rows)
    sentences = [f"{', '.join(datasets)}: {SUBJECTS[kind]}."]
    if seeds := sorted({row.seed for row in rows if row.members}):
        sentences.append(f"Of several seeds, the first is drawn ({', '.join(map(str, seeds))}).")
    names, notes = _signed(rows, [row.notes for row in rows])
    return Caption(names, " ".join([*sentences, *notes]))


def _signed(rows: Sequence[Row], notes: Sequence[Sequence[str]]) -> tuple[list[str], list[str]]:
    """The names with their signs, and a sentence for each sign.

    Even a note of all rows gets one, since the image may travel without its caption.
    """
    groups = notes_by_rows(notes)
    numbers = [f" ({number})" for number in range(1, len(groups) + 1)]
    signs = SIGNS if len(groups) <= len(SIGNS) else numbers
    names, sentences = [row.name for row in rows], []
    for sign, (places, text) in zip(signs, groups.items(), strict=False):
        sentences.append(f"{sign.strip()} {text}.")
        for place in places:
            names[place] += sign
    return names, sentences


def _backbones(rows: Sequence[Row]) -> str:
    """A sentence on the backbones, which names the rows of all but the commonest."""
    names: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        names[row.backbone or "not checked"].append(row.name)
    usual, *others = sorted(names, key=lambda backbone: -len(names[backbone]))
    between = " and " if any("," in row.name for row in rows) else ", "
    exceptions = [f"{backbone} for {between.join(names[backbone])}" for backbone in others]
    if not exceptions:
        return f"Backbone: {usual}."
    return f"Backbone: {'; '.join(exceptions)}; {usual} for the rest."
