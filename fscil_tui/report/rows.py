"""A row of a comparison: one of our results, or a published one."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from fscil_tui.store.records import Result
from fscil_tui.store.run import Run

DATASET_TITLES = {"cifar100": "CIFAR-100", "mini_imagenet": "miniImageNet", "cub200": "CUB-200"}


@dataclass(frozen=True)
class Row:
    name: str
    dataset: str
    backbone: str
    accuracy: tuple[float, ...]
    source: str
    venue: str = ""
    notes: tuple[str, ...] = ()
    result: Result | None = None  # ours only
    reference: "Row | None" = None  # the published row of the same method

    @property
    def whole(self) -> bool:
        """A base-only result has no mean, last session or drop to set beside the others."""
        return self.result is None or not self.result.base_only

    @property
    def mean(self) -> float | None:
        return fmean(self.accuracy) if self.whole else None

    @property
    def last(self) -> float | None:
        return self.accuracy[-1] if self.whole else None

    @property
    def drop(self) -> float | None:
        return self.accuracy[0] - self.accuracy[-1] if self.whole else None

    def difference(self, measure: str) -> float | None:
        """Ours minus the published `mean`, `last` or `drop`."""
        if self.reference is None or not self.whole:
            return None
        return float(getattr(self, measure) - getattr(self.reference, measure))

    def session_differences(self) -> list[float]:
        published = self.reference.accuracy if self.reference else ()
        return [ours - theirs for ours, theirs in zip(self.accuracy, published, strict=False)]


@cache
def published_rows() -> tuple[Row, ...]:
    text = files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    return tuple(
        Row(
            name=line["method"],
            dataset=line["dataset"],
            backbone=line["backbone"],
            accuracy=tuple(float(v) for key, v in line.items() if key[1:].isdigit() and v),
            source=line["source"],
            venue=line["venue"],
            notes=(line["note"],) if line["note"] else (),
        )
        for line in csv.DictReader(text.splitlines())
    )


def published_row(dataset: str, name: str | None) -> Row | None:
    return next((r for r in published_rows() if (r.dataset, r.name) == (dataset, name)), None)


def result_row(run: Run, number: int) -> Row:
    info, result = run.info(), run.result(number)
    return Row(
        name=run.name if number == run.headline_number() else f"{run.name}@{number}",
        dataset=info.dataset,
        backbone=info.backbone,
        accuracy=tuple(result.accuracy),
        source=f"this store, seed {info.seed}",
        notes=(
            *(["base session only"] if result.base_only else []),
            *result.marks,
            *result.warnings,
            *_best_epoch_note(result),
        ),
        result=result,
        reference=published_row(info.dataset, info.published_as),
    )


def _best_epoch_note(result: Result) -> list[str]:
    if (best := result.chosen_on_test) is None:
        return []
    gain = best.accuracy[-1] - result.accuracy[-1]
    return [
        f"chosen on test data, so not a fair result: epoch {best.epoch} would end at "
        f"{best.accuracy[-1]:.2f} ({gain:+z.2f})"
    ]
