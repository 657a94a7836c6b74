"""`fscil compare` and `plot`, and the options they share. docs/tables.md describes those."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fscil_tui.cli import common
from fscil_tui.report.formats import Format, Size

OURS, THEIRS = "Our rows", "Published rows"

Kind = Literal["curves", "relations", "confusion", "relation-change", "tsne"]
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


def compare(
    references: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|SWEEP]...",
            help="All runs by default. RUN@2 is a second result.",
            autocompletion=common.run_and_sweep_names,
        ),
    ] = None,
    dataset: Dataset = None,
    metric: Metric = "all",
    output_format: FormatOption = "table",
    size: TableSize = "two-column",
    per_seed: PerSeed = False,
    label: Labels = None,
    gain: Annotated[
        bool,
        typer.Option("--gain", help="Add our last row's gain over each row.", rich_help_panel=OURS),
    ] = False,
    gain_of: Annotated[
        str | None,
        typer.Option(metavar="ROW", help="Add this row's gain.", rich_help_panel=OURS),
    ] = None,
    published: Published = None,
    backbone: Backbones = None,
    rows: RowFiles = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Set runs and sweeps beside the published results, with their seeds as one row."""
    from fscil_tui.report.exports import exported
    from fscil_tui.report.layouts import terminal_comparisons
    from fscil_tui.report.selection import Choices, comparisons_for

    choices = Choices(
        dataset=dataset,
        published=published or [],
        backbones=backbone or [],
        row_files=rows or [],
        metric=metric,
        labels=label or [],
        per_seed=per_seed,
        gain=gain,
        gain_of=gain_of,
    )
    store = common.open_store(store_path)
    comparisons = comparisons_for(store, references or [], choices)
    if output_format == "table":
        console = common.console()
        console.print(terminal_comparisons(comparisons, console.width))
    else:
        print(exported(comparisons, output_format, size), end="")


def plot(
    references: Annotated[
        list[str],
        typer.Argument(metavar="RUN|SWEEP...", autocompletion=common.run_and_sweep_names),
    ],
    kind: Annotated[Kind, typer.Option(help="Which figure.")] = "curves",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .pdf, .svg or .png file; KIND.pdf by default."),
    ] = None,
    force: common.ForceOption = False,
    size: Annotated[
        Size | None,
        typer.Option(help="By default one column, or two for several panels."),
    ] = None,
    dataset: Dataset = None,
    metric: Metric = "all",
    per_seed: PerSeed = False,
    label: Labels = None,
    published: Published = None,
    backbone: Backbones = None,
    rows: RowFiles = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Draw session curves, class matrices or prototypes for a paper, and write their caption."""
    from fscil_tui.report.plots import files
    from fscil_tui.report.selection import Choices

    path = output.expanduser() if output else Path(f"{kind}.pdf")
    choices = Choices(
        dataset=dataset,
        published=published or [],
        backbones=backbone or [],
        row_files=rows or [],
        metric=metric,
        labels=label or [],
        per_seed=per_seed,
    )
    store = common.open_store(store_path)
    caption = files.plot(store, references, kind, choices, size, path, force=force)
    print(path, flush=True)
    common.tell(f"{files.caption_file(path)}: {caption}")
