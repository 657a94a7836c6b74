"""Reading published.csv, and users' files with its columns. docs/tables.md describes them."""

import re
from dataclasses import dataclass
from pathlib import Path

from fscil_tui.errors import InputError
from fscil_tui.evaluation.setting import STANDARD_SIZES
from fscil_tui.report.spreadsheets import Line, read_lines

DATASET_TITLES = {"cifar100": "CIFAR-100", "mini_imagenet": "miniImageNet", "cub200": "CUB-200"}
REQUIRED = ("dataset", "method", "backbone", "source", "s0")
OPTIONAL = ("venue", "note", "notes")
MOST_ROWS = 1000

_PRETRAINED = re.compile(r"pre[- ]?train|distilled from", re.IGNORECASE)


@dataclass(frozen=True)
class PublishedLine:
    dataset: str
    method: str
    backbone: str
    accuracy: tuple[float, ...]
    source: str
    venue: str
    note: str

    @property
    def pretrained(self) -> bool:
        """CUB-200's protocol starts from ImageNet weights, also where a backbone does not say."""
        return bool(_PRETRAINED.search(self.backbone)) or self.dataset == "cub200"


def read_published(path: Path) -> list[PublishedLine]:
    lines = read_lines(path, (*REQUIRED, *OPTIONAL), REQUIRED)
    if not 0 < len(lines) <= MOST_ROWS:
        raise InputError(f"{path} has {len(lines):,} rows; it should have 1 to {MOST_ROWS:,}")
    found: dict[tuple[str, str], PublishedLine] = {}
    for line in lines:
        parsed = _parsed(line, path)
        if found.setdefault((parsed.dataset, parsed.method), parsed) is not parsed:
            raise InputError(
                f"{line.place}: {parsed.dataset} has an earlier row called {parsed.method!r}; "
                "rename or remove one"
            )
    return list(found.values())


def bare(name: str) -> str:
    """So that ResNet-18 is resnet18, and CIFAR-100 is cifar100."""
    return "".join(filter(str.isalnum, name.casefold()))


def _parsed(line: Line, path: Path) -> PublishedLine:
    words = {column: " ".join(text.split()) for column, text in line.cells.items()}
    for column in ("dataset", "method"):
        if not words[column]:
            raise InputError(f"{line.place}: {column} is blank; every row needs it")
    standard = (name for name in STANDARD_SIZES if bare(name) == bare(words["dataset"]))
    dataset, accuracy = next(standard, words["dataset"]), line.accuracy()
    if sizes := STANDARD_SIZES.get(dataset):
        sessions = 1 + sizes.novel_classes // sizes.way
        if len(accuracy) != sessions:
            raise InputError(
                f"{line.place}: it has {len(accuracy)} sessions, and {dataset} has {sessions}, "
                f"s0 to s{sessions - 1}. Is a cell missing, or a decimal comma not in quotes?"
            )
    if max(accuracy) <= 1:
        raise InputError(
            f"{line.place}: no accuracy is above 1, so these may be fractions; give percentages, "
            "such as 74.2 for 0.742"
        )
    return PublishedLine(
        dataset=dataset,
        method=words["method"],
        backbone=words["backbone"],
        accuracy=tuple(accuracy),
        source=words["source"] or path.name,
        venue=words.get("venue", ""),
        note=words.get("note") or words.get("notes", ""),
    )
