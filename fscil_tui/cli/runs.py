"""`fscil runs`, `show` and `rm`."""

import sys
from typing import Annotated

import typer

from fscil_tui.cli import common


def runs(
    as_json: common.JsonOption = False, store_path: common.StoreOption = common.DEFAULT_STORE
) -> None:
    """List the runs in the store, oldest first."""
    from fscil_tui.report.records import listing_json
    from fscil_tui.report.run_facts import runs_table
    from fscil_tui.store.listing import Listing

    store = common.open_store(store_path)
    listings = [Listing.of(run) for run in store.runs()]
    if as_json:
        common.print_json(list(map(listing_json, listings)))
        return
    if not listings:
        common.tell(f"{store.path} holds no runs; start one with: fscil run digits/clom")
        return
    common.console().print(runs_table(listings))


def show(
    reference: common.RunArgument,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Show a run's state, origins and result. RUN@2 shows its second result."""
    from fscil_tui.plugins.copies import copies_in
    from fscil_tui.report.costs import costs_of
    from fscil_tui.report.references import result_row
    from fscil_tui.report.run_facts import run_facts
    from fscil_tui.report.summaries import matrix_and_costs, result_json, results_lines
    from fscil_tui.report.tables.terminal import facts_table
    from fscil_tui.store.listing import Listing

    run, number = common.open_store(store_path).find_result(reference)
    listing = Listing(run, run.info(), run.status())
    if as_json:
        state = {"state": listing.status.state, "message": listing.status.message}
        others = {
            "costs": costs_of(result_row(run, number)) if number else None,
            "results": run.result_numbers(),
            "provenance": run.provenance().model_dump(exclude_unset=True),
            "plugins": [
                copy.model_dump(exclude={"format"}) for copy in copies_in(run.plugins_folder)
            ],
        }
        common.print_json(result_json(run, number) | state | others)
        return
    console = common.console()
    console.print(facts_table(run_facts(listing)))
    if number is not None:
        console.print()
        common.print_result(run, number, as_json=False)
        console.print("", matrix_and_costs(result_row(run, number)))
    if set(run.result_numbers()) - {number}:
        console.print()
        print(results_lines(run, console.width))


def remove(
    references: Annotated[
        list[str], typer.Argument(metavar="RUN...", autocompletion=common.run_names)
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Delete runs, with their checkpoints, features and results."""
    from fscil_tui.store import lifecycle

    store = common.open_store(store_path)
    named = {reference: store.find_to_remove(reference) for reference in references}
    doomed = list(dict.fromkeys(named.values()))
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {', '.join(run.name for run in doomed)}?", abort=True, err=True)
    for run in doomed:
        lifecycle.remove(store, run)
        store.note_removal(run, as_last=named.get("last") == run)
        common.tell(f"deleted {run.name}")
