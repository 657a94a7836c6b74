"""The `fscil` command. Verbs import what they need when called, so that --help is quick."""

import os
import sys
from contextlib import redirect_stderr
from functools import partial
from typing import Annotated

import typer

from fscil_tui import __version__
from fscil_tui.cli import (
    analyze,
    bench,
    cite,
    common,
    compare,
    dashboard,
    data,
    doctor,
    evaluate,
    export,
    features,
    mistakes,
    packs,
    predict,
    recipes,
    reproduce,
    run,
    runs,
    sweep,
    teach,
)
from fscil_tui.cli.stderr import Stderr
from fscil_tui.errors import CAUSE_VARIABLE, InputError, RunError, explained
from fscil_tui.report.warning_handler import showing_warnings
from fscil_tui.store.restoring import restoring_with

app = typer.Typer(name="fscil", pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(run.resume)
app.command()(run.stop)
app.command()(sweep.sweep)
app.command()(reproduce.reproduce)
app.command("eval")(evaluate.evaluate)
app.command()(predict.predict)
app.command()(teach.teach)
app.command()(mistakes.mistakes)
app.command()(compare.compare)
app.command()(analyze.analyze)
app.command()(compare.plot)
app.command()(cite.cite)
app.command()(packs.pack)
app.command()(packs.unpack)
app.command()(packs.verify)
app.command()(bench.bench)
app.command()(doctor.doctor)
app.command()(runs.runs)
app.command()(runs.show)
app.command()(runs.tag)
app.command("rm")(runs.remove)
app.command()(dashboard.dashboard)
app.add_typer(recipes.app, name="recipes")
app.add_typer(data.app, name="data")
app.add_typer(export.app, name="export")
app.add_typer(features.app, name="features")


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train, evaluate and compare few-shot class-incremental learners.

    Without a command, opens the dashboard. A first run: fscil run digits/clom
    """
    if version:
        print(f"fscil {__version__}")
        raise typer.Exit
    context.with_resource(restoring_with(partial(common.restore_features, context)))
    if context.invoked_subcommand is None:
        dashboard.dashboard(store_path, data)


def main(arguments: list[str] | None = None) -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with redirect_stderr(Stderr()), showing_warnings(common.warn):
        _explaining_errors(arguments)


def _explaining_errors(arguments: list[str] | None) -> None:
    descriptor = os.environ.pop(CAUSE_VARIABLE, None)  # a detached run must not inherit it
    try:
        app(arguments, prog_name="fscil")
        return
    except (InputError, RunError) as error:
        cause, code = str(error), 2 if isinstance(error, InputError) else 1
    except MemoryError:
        cause, code = "out of memory; free some, or ask for less at once", 1
    except OSError as error:
        cause, code = explained(error), 2
    common.tell(f"error: {cause}", "red")
    if descriptor:
        os.write(int(descriptor), cause.encode(errors="replace"))
    sys.exit(code)
