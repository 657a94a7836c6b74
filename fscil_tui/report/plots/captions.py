"""What a figure's caption says. The image keeps only a sign after each name that has notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fscil_tui.evaluation.intervals import Spread
from fscil_tui.evaluation.setting import title_of
from fscil_tui.report.results.across import Across
from fscil_tui.report.results.columns import Column
from fscil_tui.report.results.comparison import Comparison, origin_remarks, spread_legend
from fscil_tui.report.results.pooling import unpooled_sentences
from fscil_tui.report.rows import DRAWS, Row, sample_names
from fscil_tui.report.table import Note, notes_by_rows, split_notes

SIGNS = ("*", "†", "‡", "§", "¶")
PRETRAINING: dict[bool | None, list[Note]] = {
    True: [Note("pre-trained backbone")],
    None: [Note("pre-training not stated")],
    False: [],
}
SUBJECTS = {
    "relations": "cosines between the prototypes after the last session",
    "confusion": "confusion matrix of the last session",
    "tsne": "t-SNE of the prototypes after the last session",
    "samples": "t-SNE of test images' features, coloured by class",
    "matrix": "accuracy (%) on each session's classes, after each session",
    "relation-change": "change in the cosine of each pair of base prototypes",
}


@dataclass(frozen=True)
class Caption:
    names: list[str]  # each row's in the image, with its signs
    title: str
    sentences: list[str]
    comments: list[str]  # each row's own settings, which the paper does not print

    def text(self, title: str | None) -> str:
        start = (title or self.title).strip().removesuffix(".")
        return " ".join([f"{start}.", *filter(None, self.sentences)])


def curves_caption(rows: Sequence[Row], across: Across | None = None) -> Caption:
    """Caption a figure with a curve for each row, by session or along a swept key."""
    comparison = Comparison(rows[0].setting, list(rows))
    measure = f"{Column('last').meaning(rows)}, by {across.title}" if across else comparison.measure
    title = f"{title_of(comparison.setting)}: {measure}"
    notes = comparison.notes()
    if len({row.pretrained for row in rows}) > 1:  # tables keep these apart, but axes are shared
        notes = [(*PRETRAINING[row.pretrained], *own) for row, own in zip(rows, notes, strict=True)]
    caption = _caption_with_signs(rows, notes, title)
    sources = dict.fromkeys(row.source for row in rows if row.kind == "published")
    sentences = [
        *spread_legend(across.rows if across else rows, "A band spans ±"),
        *caption.sentences,
        _backbones_sentence(rows),
        *origin_remarks(rows),
        *unpooled_sentences(rows).values(),
        f"Sources: {'; '.join(sources)}." if sources else "",
    ]
    return replace(caption, sentences=sentences)


def panels_caption(kind: str, rows: Sequence[Row]) -> Caption:
    datasets = ", ".join(dict.fromkeys(title_of(row.setting) for row in rows))
    notes = [row.notes if kind == "matrix" else _panel_notes(row, kind) for row in rows]
    caption = _caption_with_signs(rows, notes, f"{datasets}: {SUBJECTS[kind]}")
    pools = [row for row in rows if row.members]
    if not (samples := " or ".join(dict.fromkeys(r.averaged.samples for r in pools if r.averaged))):
        return caption
    firsts = "; ".join(dict.fromkeys(sample_names(row.each_seed)[0] for row in pools))
    which = f"Of {samples}, the first is drawn ({firsts})."
    which = f"Means are over {samples}." if kind == "matrix" else which
    return replace(caption, sentences=[which, *caption.sentences])


def _panel_notes(row: Row, kind: str) -> list[Note]:
    """Return a row's notes for a panel. Class details are of the first draw, features of none."""
    notes = [note for note in row.notes if note.key != DRAWS]
    if row.draws and kind not in ("samples", "relation-change"):
        notes.insert(0, Note(f"the first draw, of {Spread.of_draws(row.draws).samples}"))
    return notes


def _caption_with_signs(
    rows: Sequence[Row], notes: Sequence[Sequence[Note]], title: str
) -> Caption:
    """Make a caption with a sign, and a sentence, for each note that makes a row incomparable.

    Even a note of all rows gets one, since the image may travel without its caption.
    """
    split = list(map(split_notes, notes))
    groups = notes_by_rows([printed for printed, _ in split])
    numbers = [f" ({number})" for number in range(1, len(groups) + 1)]
    signs = SIGNS if len(groups) <= len(SIGNS) else numbers
    names, sentences = [row.name for row in rows], []
    for sign, (places, text) in zip(signs, groups.items(), strict=False):
        sentences.append(f"{sign.strip()} {text}.")
        for place in places:
            names[place] += sign
    comments = [
        f"{row.name}: {'; '.join(dict.fromkeys(others))}"
        for row, (_, others) in zip(rows, split, strict=True)
        if others
    ]
    return Caption(names, title, sentences, comments)


def _backbones_sentence(rows: Sequence[Row]) -> str:
    """Name the backbones in a sentence, with the rows of all but the commonest."""
    names: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        names[row.backbone or "not checked"].append(row.name)
    usual, *others = sorted(names, key=lambda backbone: -len(names[backbone]))
    between = " and " if any("," in row.name for row in rows) else ", "
    exceptions = [f"{backbone} for {between.join(names[backbone])}" for backbone in others]
    if not exceptions:
        return f"Backbone: {usual}."
    return f"Backbone: {'; '.join(exceptions)}; {usual} for the rest."
