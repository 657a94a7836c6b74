"""The `fscil` command. Subcommands import what they need when called, so that --help is quick."""

import os
import re
import sys
from collections.abc import Callable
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
from fscil_tui.cli.help import App
from fscil_tui.cli.stderr import Stderr
from fscil_tui.errors import CAUSE_VARIABLE, InputError, RunError, explained, reworded
from fscil_tui.report.warning_handler import showing_warnings
from fscil_tui.store.restoring import restoring_with

TASKS: dict[str, dict[str, Callable[..., None] | App]] = {
    "Start here": {
        "run": run.run,
        "dashboard": dashboard.dashboard,
        "eval": evaluate.evaluate,
        "compare": compare.compare,
    },
    "Run many experiments": {"sweep": sweep.sweep, "reproduce": reproduce.reproduce},
    "Manage runs": {
        "runs": runs.runs,
        "show": runs.show,
        "stop": run.stop,
        "resume": run.resume,
        "tag": runs.tag,
        "rm": runs.remove,
    },
    "Study results": {
        "plot": compare.plot,
        "mistakes": mistakes.mistakes,
        "analyze": analyze.analyze,
        "cite": cite.cite,
    },
    "Use a model on your photos": {"predict": predict.predict, "teach": teach.teach},
    "Share": {
        "pack": packs.pack,
        "unpack": packs.unpack,
        "verify": packs.verify,
        "export": export.app,
        "features": features.app,
    },
    "Set up": {
        "doctor": doctor.doctor,
        "bench": bench.bench,
        "recipes": recipes.app,
        "data": data.app,
    },
}

app = App(name="fscil", context_settings={"help_option_names": ["--help", "-h"]})
for task, commands in TASKS.items():
    for name, command in commands.items():
        if isinstance(command, App):
            app.add_typer(command, name=name, rich_help_panel=task)
        else:
            app.command(name, rich_help_panel=task)(command)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train, evaluate and compare few-shot class-incremental learners.

    `fscil` alone opens the dashboard. For a first run, try: fscil run digits/clom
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
        _run_and_report_errors(arguments)


def _run_and_report_errors(arguments: list[str] | None) -> None:
    descriptor = os.environ.pop(CAUSE_VARIABLE, None)  # a detached run must not inherit it
    try:
        sys.exit(app(arguments, prog_name="fscil", standalone_mode=False) or 0)
    except typer.TyperException as error:
        cause, code = _usage_message(error), error.exit_code
    except typer.Abort:
        cause, code = "cancelled", 1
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


def _usage_message(error: typer.TyperException) -> str:
    """Reword a Typer usage error like our own errors, and point to the command's --help."""
    message = ": ".join(map(reworded, error.format_message().split(": ", 1)))
    message = re.sub(r" \(Possible options: (.*)\)$", r"; did you mean \1?", message)
    message = message.replace(". Did you mean", "; did you mean")
    context = getattr(error, "ctx", None)
    return f"{message}\n`{context.command_path if context else 'fscil'} --help` lists what it takes"
