from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common


class Kind(StrEnum):
    CURVES = "curves"
    RELATIONS = "relations"
    CONFUSION = "confusion"
    RELATION_CHANGE = "relation-change"
    TSNE = "tsne"


def plot(
    references: Annotated[
        list[str], typer.Argument(metavar="RUN...", autocompletion=common.run_names)
    ],
    kind: Annotated[Kind, typer.Option(help="Which figure.")] = Kind.CURVES,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .pdf, .svg or .png file; KIND.pdf by default."),
    ] = None,
    published: Annotated[
        list[str] | None,
        typer.Option(metavar="METHOD", help="A published row to draw with the curves; repeatable."),
    ] = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Draw session curves, class matrices or prototypes, for a paper."""
    from fscil_tui.report import plotting

    path = output.expanduser() if output else Path(f"{kind}.pdf")
    plotting.plot(common.open_store(store_path), references, kind, published or [], path)
    print(path)
