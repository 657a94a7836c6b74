from typing import Annotated

import typer

from fscil_tui.cli import common


def cite(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|SWEEP|RECIPE|ROW]...",
            help="ROW is a published row, such as CEC. With nothing, every entry is printed.",
            autocompletion=common.run_and_sweep_names,
        ),
    ] = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Print BibTeX for the methods, backbones and data sets that were used."""
    from fscil_tui.report.citations import bibtex

    print(bibtex(common.open_store(store_path), words or []), end="")
