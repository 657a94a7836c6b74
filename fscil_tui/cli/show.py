from fscil_tui.cli import common


def show(
    reference: common.RunArgument,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Show a run's state, origins and result. RUN@2 shows its second result."""
    from fscil_tui.report.run_facts import run_facts
    from fscil_tui.report.summaries import facts_table, result_json, results_lines
    from fscil_tui.store.listing import Listing
    from fscil_tui.store.plugin_copies import copies_in

    run, number = common.open_store(store_path).find_result(reference)
    listing = Listing(run, run.info(), run.status())
    if as_json:
        state = {"state": listing.status.state, "message": listing.status.message}
        others = {
            "results": run.result_numbers(),
            "provenance": run.provenance(),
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
    if set(run.result_numbers()) - {number}:
        console.print()
        print(results_lines(run, console.width))
