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
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """The papers' diagnostics of a run's features and class relations."""
    from fscil_tui.report import analysis
    from fscil_tui.report.comparison import number_text
    from fscil_tui.report.summaries import plain_table

    found = analysis.analyze(common.open_store(store_path), reference, against, top, pairs)
    if as_json:
        common.print_json(asdict(found))
        return
    console, table = common.console(), plain_table()
    table.add_column(f"{found.run}, base classes")
    for part in found.parts:
        table.add_column(part, justify="right")
    for key, title in MEASURES.items():
        table.add_row(title, *(number_text(vars(part)[key], 4) for part in found.parts.values()))
    console.print(table)
    for kind, relations in found.relations.items():
        table = plain_table()
        for title in (*(f"{word} class" for word in kind.split("_")), "cosine"):
            table.add_column(title)
        for each in relations:
            table.add_row(each.first, each.second, number_text(each.cosine, 3))
        if relations:
            console.print("", table)
