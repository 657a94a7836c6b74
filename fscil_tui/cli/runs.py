import sys
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.errors import InputError
from fscil_tui.wording import first_few


def runs(
    terms: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILTER]...", help="Such as 'tag:final train.lr>0.02 last>50'."),
    ] = None,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """List the runs, oldest first, with the settings in which they differ.

    For each run, --json prints `run`, `state`, `recipe`, `created`, `progress`, `first`, `last`,
    `mean`, `marks`, `tags` and `note`.
    """
    from fscil_tui.report.exports.records import listing_json
    from fscil_tui.report.run_filter import parse_filter
    from fscil_tui.report.run_settings import shown_keys
    from fscil_tui.report.tables.run_list import run_list
    from fscil_tui.store.listing import Listing

    store = common.open_store(store_path)
    all_runs = list(map(Listing.of, store.runs()))
    matches = parse_filter(" ".join(terms or []), all_runs)
    listings = list(filter(matches, all_runs))
    if as_json:
        common.print_json(list(map(listing_json, listings)))
        return
    if not listings:
        common.tell("no run matches the filter" if store.names() else store.no_runs_message)
        return
    console, keys = common.console(), shown_keys(listings, matches.keys, all_runs)
    for line in run_list(listings, store.sweeps(), keys, console.width):
        console.print(line, soft_wrap=True)


def tag(
    reference: Annotated[
        str, typer.Argument(metavar="RUN|SWEEP", autocompletion=common.run_and_sweep_names)
    ],
    tags: Annotated[list[str] | None, typer.Argument(metavar="[TAG]...")] = None,
    without: Annotated[
        list[str] | None, typer.Option("--remove", metavar="TAG", help="Take it off; repeatable.")
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Replace the note. An empty one deletes it.")
    ] = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Give a run, or each run of a sweep, tags and a note. Prints what it then has."""
    from fscil_tui.report.results.stored import named_results
    from fscil_tui.store.lifecycle import queue_lock

    store = common.open_store(store_path)
    runs = {run.name: run for run, _ in named_results(store, [reference])}
    if note is not None:
        notes = {name: run.annotations().note for name, run in runs.items()}
        if len({*notes.values()}) > 1 and (
            noted := [n for n in notes if notes[n] not in ("", note)]
        ):
            raise InputError(
                f"this would replace the own note of {first_few(noted)}; change that first"
            )
    for run in runs.values():
        if tags or without or note is not None:
            with queue_lock(store):  # another process may be tagging it too
                run.annotate(tags or [], without or [], note)
        own = run.annotations()
        print("  ".join(filter(None, [f"{run.name}:", " ".join(own.tags), own.note])))


def show(
    reference: common.RunArgument,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Show a run's state, origins and result. RUN@2 shows its second result.

    --json adds `state`, `message`, `costs`, `results`, `provenance` and `plugins` to the keys of
    `fscil run`.
    """
    from fscil_tui.plugins.copies import copies_in
    from fscil_tui.report.results.costs import costs_of
    from fscil_tui.report.results.stored import result_row
    from fscil_tui.report.tables.one_run import matrix_and_costs, result_json, results_lines
    from fscil_tui.report.tables.run_facts import run_facts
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
    """Delete runs with all their files; or one result, as RUN@N; or a sweep, as sweep:NAME."""
    from fscil_tui.store import lifecycle
    from fscil_tui.store.sweeps import SWEEP_PREFIX

    store = common.open_store(store_path)
    sweeps = {
        each: store.find_sweep_file(each) for each in references if each.startswith(SWEEP_PREFIX)
    }
    references = [each for each in references if each not in sweeps]
    for name in {*references} & {*store.sweep_names()} - {*store.names()}:
        command = store.command("rm", SWEEP_PREFIX + name)
        raise InputError(f"{name} is a sweep; to delete its record but not its runs: {command}")
    runs = {each: store.find_to_remove(each.partition("@")[0] or each) for each in references}
    results = list(dict.fromkeys(store.find_finished(each) for each in references if "@" in each))
    named = {reference: run for reference, run in runs.items() if "@" not in reference}
    to_delete = list(dict.fromkeys(named.values()))
    names = [*(f"{run.name}@{number}" for run, number in results), *(run.name for run in to_delete)]
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {', '.join([*sweeps, *names])}?", abort=True, err=True)
    for reference, file in sweeps.items():
        file.unlink()
        common.tell(f"deleted the record of {reference}")
    for run, number in results:
        run.remove_result(number)
        common.tell(f"deleted {run.name}@{number}")
    for run in to_delete:
        lifecycle.remove(store, run)
        store.note_removal(run, as_last=named.get("last") == run)
        common.tell(f"deleted {run.name}")
    for grid in (each for each in (store.sweeps() if to_delete else []) if each.kind == "grid"):
        if store.run(grid.run_names[0]) in to_delete:  # it asks for that run alone
            store.sweep_file(grid.name).unlink()
            common.tell(f"deleted its grid {grid.name}")
