"""The options that `compare`, `plot` and `sweep` share. docs/tables.md describes them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

OURS, THEIRS = "Our rows", "Published rows"


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"
    JSON = "json"


class Size(StrEnum):
    ONE_COLUMN = "one-column"
    TWO_COLUMN = "two-column"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]
TableSize = Annotated[Size, typer.Option(help="How wide a LaTeX table may be.")]
Dataset = Annotated[
    str | None, typer.Option(help="One data set: cifar100, mini_imagenet, cub200, ...")
]
Metric = Annotated[str, typer.Option(help="all, base, novel, harmonic or novel-only.")]
PerSeed = Annotated[
    bool,
    typer.Option("--per-seed", help="Each seed alone, not their mean.", rich_help_panel=OURS),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Rename a row; repeatable.", rich_help_panel=OURS),
]
Published = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A row, all or none; repeatable.", rich_help_panel=THEIRS),
]
Backbones = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Only rows on it; repeatable.", rich_help_panel=THEIRS),
]
RowFiles = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.csv", help="Add its rows; repeatable.", rich_help_panel=THEIRS),
]
