"""A row of a comparison: one of our results, or a published one."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from fscil_tui.data.validation import VALIDATION
from fscil_tui.evaluation.intervals import Estimates
from fscil_tui.store.records import Draws, Result, RunInfo
from fscil_tui.store.run import Run

DATASET_TITLES = {"cifar100": "CIFAR-100", "mini_imagenet": "miniImageNet", "cub200": "CUB-200"}


@dataclass(frozen=True)
class Paired:
    against: str
    differences: Estimates | None  # None if the draws are not the same


@dataclass(frozen=True)
class Seeds:
    runs: list[str]
    estimates: Estimates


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
    pretrained: bool = False
    seed: int = 0
    family: str = ""  # the same for results that differ in the training seed alone
    paired: Paired | None = None
    seeds: Seeds | None = None

    @property
    def draws(self) -> Draws | None:
        return self.result.draws if self.result else None

    @property
    def protocol_notes(self) -> list[str]:
        return _protocol_notes(self.result) if self.result else []

    @property
    def last_harmonic_mean(self) -> float | None:
        return self.result.harmonic_mean[-1] if self.result else None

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
            # CUB-200's protocol starts from ImageNet weights, also where a backbone is not given.
            pretrained="pre-train" in line["backbone"] or line["dataset"] == "cub200",
        )
        for line in csv.DictReader(text.splitlines())
    )


def published_row(dataset: str, name: str | None) -> Row | None:
    return next((r for r in published_rows() if (r.dataset, r.name) == (dataset, name)), None)


def result_row(run: Run, number: int) -> Row:
    info, result = run.info(), run.result(number)
    dataset = _dataset_label(info, result)
    paper = published_row(dataset, info.published_as)
    return Row(
        name=run.name if number == run.headline_number() else f"{run.name}@{number}",
        dataset=dataset,
        backbone=info.backbone,
        accuracy=tuple(result.accuracy),
        source="this store, imported" if info.imported else f"this store, seed {info.seed}",
        notes=(
            *(["base session only"] if result.base_only else []),
            *_protocol_notes(result),
            *result.marks,
            *result.warnings,
            *_best_epoch_note(result),
        ),
        result=result,
        reference=paper if paper and _fits(result, paper) else None,
        pretrained=info.pretrained,
        seed=info.seed,
        family="" if info.imported else _family(run, result),
    )


def _fits(result: Result, paper: Row) -> bool:
    return result.base_only or len(result.accuracy) == len(paper.accuracy)


def _dataset_label(info: RunInfo, result: Result) -> str:
    """Another protocol is another table, which no published row shares."""
    label = info.dataset + (VALIDATION if result.hold_out else "")
    return f"{label} {result.way}-way {result.shot}-shot" if result.way else label


def _family(run: Run, result: Result) -> str:
    try:
        recipe = run.recipe_file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
    # The store wrote this text, so it can be cut without the cost of parsing it for every run.
    rest = re.sub(r"(?m)^(seed|description|incremental):.*\n( .*\n)*", "", recipe)
    draws = result.draws and result.draws.fingerprint
    return repr((rest, result.incremental, result.hold_out, result.way, result.shot, draws))


def _protocol_notes(result: Result) -> list[str]:
    notes = []
    if result.hold_out:
        notes.append(f"validation on training images, {result.hold_out} base classes playing novel")
    if draws := result.draws:
        order = " and of the classes' order" if draws.shuffle_classes else ""
        notes.append(
            f"mean of {draws.count:,} draws of the shots{order}, from {draws.pool} images a class"
        )
    return notes


def _best_epoch_note(result: Result) -> list[str]:
    if (best := result.chosen_on_test) is None:
        return []
    gain = best.accuracy[-1] - result.accuracy[-1]
    return [
        f"chosen on test data, so not a fair result: epoch {best.epoch} would end at "
        f"{best.accuracy[-1]:.2f} ({gain:+z.2f})"
    ]
