from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common


def teach(
    reference: common.ResultArgument,
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds a folder of images for each new class.")
    ],
    name: Annotated[str, typer.Option(help="The new run's name.")],
    test: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Test images to score it on, a folder for each class."),
    ] = None,
    device: common.DeviceOption = "auto",
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Add classes to a run, as one more session. This makes a new run, and keeps the old one.

    --json adds `parent` and `new_classes` to the keys of `fscil run`. `ctrl` takes `method.proxies`
    novel classes in all, `nc_fscil` as many classes as its data set has, and `sec_prompt` as many
    as `method.spare_components` allows. `fact` warns beyond its data set's classes. At such a
    limit, `fscil eval RUN incremental.name=class_mean` adds a result that can be taught more.
    """
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.protocol import CLASSES_NAMED
    from fscil_tui.inference import teaching
    from fscil_tui.inference.taught_runs import teaching_json
    from fscil_tui.report.tables.one_run import result_json
    from fscil_tui.wording import first_few

    with progress_display() as display:
        run = teaching.teach(
            common.open_store(store_path),
            reference,
            folder.expanduser(),
            name,
            test.expanduser() if test else None,
            device=device,
            data=data,
            tell=display.print,
            on_progress=display.show_transfer,
        )
    facts = teaching_json(run)
    learned = first_few(facts["new_classes"], CLASSES_NAMED)
    common.tell(f"{run.name} is {facts['parent']} with one more session: {learned}")
    if as_json:
        common.print_json(result_json(run, 1) | facts)
    else:
        common.print_result(run, 1, as_json=False)
