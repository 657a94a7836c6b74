from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli import table_options as options


class Kind(StrEnum):
    CURVES = "curves"
    RELATIONS = "relations"
    CONFUSION = "confusion"
    RELATION_CHANGE = "relation-change"
    TSNE = "tsne"


def plot(
    references: Annotated[
        list[str],
        typer.Argument(metavar="RUN|SWEEP...", autocompletion=common.run_and_sweep_names),
    ],
    kind: Annotated[Kind, typer.Option(help="Which figure.")] = Kind.CURVES,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .pdf, .svg or .png file; KIND.pdf by default."),
    ] = None,
    size: Annotated[
        options.Size | None,
        typer.Option(help="By default one column, or two for several panels."),
    ] = None,
    dataset: options.Dataset = None,
    metric: options.Metric = "all",
    per_seed: options.PerSeed = False,
    label: options.Labels = None,
    published: options.Published = None,
    backbone: options.Backbones = None,
    rows: options.RowFiles = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Draw session curves, class matrices or prototypes for a paper, and write their caption."""
    from fscil_tui.report import plotting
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
    caption = plotting.plot(
        store, references, kind, choices, size.value if size else None, path, common.warn
    )
    print(path, flush=True)
    common.tell(f"{plotting.caption_file(path)}: {caption}")
