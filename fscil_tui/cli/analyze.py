from dataclasses import asdict
from typing import Annotated

import typer

from fscil_tui.cli import common

MEASURES = {
    "l1_norm": "L1 norm (lower is sparser)",
    "mean_top_activation": "mean top activation",
    "transferability": "transferability",
    "mean_class_relation": "mean class relation",
    "cka": "CKA with the first convolution",
}


def analyze(
    reference: common.RunArgument,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take CKA's first convolution from this run.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Channels that count as a class's own.")] = 5,
    pairs: Annotated[int, typer.Option(min=1, help="Class pairs to list of each kind.")] = 8,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """The papers' diagnostics of a run's features and class relations."""
    from rich.table import Column

    from fscil_tui.report.results import diagnostics
    from fscil_tui.report.table import number_text
    from fscil_tui.report.tables.terminal import plain_table

    found = diagnostics.analyze(common.open_store(store_path), reference, against, top, pairs)
    if as_json:
        common.print_json(asdict(found))
        return
    console, parts = common.console(), [Column(part, justify="right") for part in found.parts]
    measures = (
        [title, *(number_text(vars(part)[key], 4) for part in found.parts.values())]
        for key, title in MEASURES.items()
    )
    console.print(plain_table([f"{found.run}, base classes", *parts], measures))
    for kind, relations in found.relations.items():
        titles = [*(f"{word} class" for word in kind.split("_")), "cosine"]
        rows = [(each.first, each.second, number_text(each.cosine, 3)) for each in relations]
        if rows:
            console.print("", plain_table(titles, rows))
