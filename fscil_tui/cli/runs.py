from fscil_tui.cli import common


def runs(
    as_json: common.JsonOption = False, store_path: common.StoreOption = common.DEFAULT_STORE
) -> None:
    """List the runs in the store, oldest first."""
    from fscil_tui.report.comparison import number_text
    from fscil_tui.report.records import listing_json
    from fscil_tui.report.run_facts import progress_words
    from fscil_tui.report.summaries import footnotes, plain_table
    from fscil_tui.store.listing import Listing

    store = common.open_store(store_path)
    listings = [Listing.of(run) for run in store.runs()]
    if as_json:
        common.print_json(list(map(listing_json, listings)))
        return
    if not listings:
        common.tell(f"{store.path} holds no runs; start one with: fscil run digits/clom")
        return
    table = plain_table()
    for title in ("run", "recipe"):
        table.add_column(title, overflow="fold")
    for title in ("state", "progress"):
        table.add_column(title, no_wrap=True)
    for title in ("first", "last", "mean"):
        table.add_column(title, justify="right", no_wrap=True)
    signs, notes = footnotes([each.marks for each in listings])
    if notes:
        table.add_column("marks", no_wrap=True)
    for each, sign in zip(listings, signs, strict=True):
        words = (each.run.name, each.recipe, each.status.state, progress_words(each.status))
        table.add_row(
            *words, *map(number_text, each.headline().values()), *([sign] if notes else [])
        )
    common.console().print(table, *notes, sep="\n")
