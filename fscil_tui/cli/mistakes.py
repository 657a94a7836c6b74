from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.listing_output import Format, FormatOption, print_csv, print_table, widest

CSV_COLUMNS = ("path", "split", "row", "true", "predicted", "margin")


def mistakes(
    reference: common.ResultArgument,
    true: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Only this class's images.")
    ] = None,
    predicted: Annotated[
        str | None,
        typer.Option("--taken-for", metavar="NAME", help="Only those taken for this class."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="At most so many: all by default, 60 on a sheet.")
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.png",
            help="Draw a contact sheet instead of the table: .png, .jpg or .pdf.",
        ),
    ] = None,
    force: common.ForceOption = False,
    output_format: FormatOption = Format.TABLE,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """List the wrong test images of a result's last session, the largest margin first.

    CSV has `path,split,row,true,predicted,margin`, where `split` is `train` under --validation.
    JSON has `run`, `result`, `test_images`, `wrong`, and `mistakes` with those six keys. A sheet
    holds at most 1,000 images, and needs the originals.
    """
    from fscil_tui.inference.mistakes import Review

    review = Review(common.open_store(store_path), reference, data)
    if sheet:
        from fscil_tui.inference.contact_sheet import write_sheet

        write_sheet(review, sheet.expanduser(), true, predicted, limit, force=force)
    found = review.mistakes(true, predicted, limit)
    if as_json or output_format is Format.JSON:
        common.print_json(review.as_json(found))
    elif output_format is Format.CSV:
        print_csv(CSV_COLUMNS, ([each.as_json()[key] for key in CSV_COLUMNS] for each in found))
    elif found and not sheet:
        rows = [(e.true, e.predicted, f"{e.margin:6.3f}", e.source.label) for e in found]
        widths = [widest(column) for column in list(zip(*rows, strict=True))[:3]]
        print_table(
            dict(zip(("true", "predicted", "margin", "image"), [*widths, 0], strict=True)), rows
        )
    common.tell(f"{review.count():,} of {review.test_images:,} test images are wrong")
    if sheet:
        common.tell(f"wrote {sheet}")
