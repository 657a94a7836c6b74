from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.doctor import Finding
from fscil_tui.errors import InputError

STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def doctor(
    recipe: Annotated[
        str | None, typer.Argument(help="Only estimate this recipe's memory, before any download.")
    ] = None,
    overrides: common.OverridesArgument = None,
    memory: Annotated[
        float | None,
        typer.Option(min=0.1, metavar="GIB", help="With a recipe: the memory of another card."),
    ] = None,
    compile_it: Annotated[
        bool, typer.Option("--compile", help="Also check the compiled step; takes minutes.")
    ] = False,
    as_json: common.JsonOption = False,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
) -> None:
    """Check the versions, each device against the CPU, and the data sets.

    JSON has `ok` and `findings`, each with `subject`, `state` (ok, note or problem), `text`, `hint`
    and `details`.
    """
    from rich.table import Table
    from rich.text import Text

    if recipe:
        from fscil_tui.doctor.recipe_memory import recipe_memory
        from fscil_tui.recipe.loading import load_recipe

        findings = [recipe_memory(load_recipe(recipe, overrides or []), memory)]
    elif memory:
        raise InputError("--memory needs a recipe, as in: fscil doctor cub200/clom --memory 15")
    else:
        findings = _check_machine(store_path, data, compile_it)
    is_sound = all(each.state != "problem" for each in findings)
    if as_json:
        common.print_json({"ok": is_sound, "findings": list(map(asdict, findings))})
    else:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for each in findings:
            text = Text.assemble(each.text, (f"\n{each.hint}" if each.hint else "", "dim"))
            table.add_row(Text(each.state, STYLES[each.state]), Text(each.subject), text)
        common.console().print(table)
    raise typer.Exit(0 if is_sound else 1)


def _check_machine(store_path: Path, data: Path | None, compile_it: bool) -> list[Finding]:
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.doctor import setup

    store = common.open_store(store_path)
    folders, (driver, gpus) = DataFolders(store.data_folder, data), setup.nvidia_driver()
    findings = [*setup.software(), driver]
    with common.console(stderr=True).status("checking the devices"):
        try:
            from fscil_tui.doctor.devices import devices
        except (ImportError, OSError) as error:
            findings.append(Finding("devices", "problem", str(error), "Reinstall torch"))
        else:
            findings += devices(gpus, compile_it=compile_it)
    return [*findings, setup.store_space(store.path), *setup.data_sets(folders)]
