"""Accuracy by class, and which classes are taken for which."""

from dataclasses import dataclass

import numpy as np

from fscil_tui.store.class_details import ClassDetails

MOST_CONFUSIONS = 300


@dataclass(frozen=True)
class ClassScore:
    """A class's accuracy after the last session, and the class it is most often taken for."""

    name: str
    session: int
    accuracy: float | None  # None for a class that was taught without test images
    mistaken_for: str

    @property
    def kind(self) -> str:
        return "novel" if self.session else "base"


@dataclass(frozen=True)
class Confusion:
    """How often one class is taken for another, and the cosine between their prototypes."""

    true: ClassScore
    taken: ClassScore
    share: float  # of the true class's test images, in percent
    relation: float


def class_scores(details: ClassDetails) -> list[ClassScore]:
    shares, mistakes = _shares(details)
    return [
        ClassScore(
            name,
            int(details.sessions[label]),
            float(shares[label, label]) if details.confusion[label].any() else None,
            details.names[mistakes[label].argmax()] if mistakes[label].any() else "",
        )
        for label, name in enumerate(details.names)
    ]


def confusions(details: ClassDetails) -> list[Confusion]:
    """Return the pairs of classes that are confused, the commonest first."""
    scores, (_, mistakes) = class_scores(details), _shares(details)
    order = np.argsort(-mistakes, axis=None, kind="stable")[:MOST_CONFUSIONS]
    return [
        Confusion(scores[a], scores[b], float(mistakes[a, b]), float(details.relations[a, b]))
        for a, b in zip(*np.unravel_index(order, mistakes.shape), strict=True)
        if mistakes[a, b] > 0
    ]


def _shares(details: ClassDetails) -> tuple[np.ndarray, np.ndarray]:
    """Return the confusion matrix in percent of each row, with and without its diagonal."""
    shares = 100 * details.confusion / details.confusion.sum(axis=1, keepdims=True).clip(min=1)
    return shares, shares - np.diag(shares.diagonal())


@dataclass(frozen=True)
class Relation:
    first: str
    second: str
    cosine: float


def strongest_relations(details: ClassDetails, count: int) -> dict[str, list[Relation]]:
    """Return the closest base-novel and novel-novel pairs, which CTRL-FSCIL calls spurious."""
    a, b = np.triu_indices(len(details.names), k=1)
    order = np.argsort(-details.relations[a, b], kind="stable")
    a, b, novel = a[order], b[order], details.sessions > 0
    kinds = {"base_novel": ~novel[a] & novel[b], "novel_novel": novel[a] & novel[b]}
    return {
        kind: [
            Relation(details.names[i], details.names[j], float(details.relations[i, j]))
            for i, j in zip(a[chosen][:count], b[chosen][:count], strict=True)
        ]
        for kind, chosen in kinds.items()
    }
