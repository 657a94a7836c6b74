"""Options and output that the subcommands share."""

import glob
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.console import Console

from fscil_tui.errors import InputError, RunError

if TYPE_CHECKING:
    from fscil_tui.store.run import Run
    from fscil_tui.store.store import Store

DEFAULT_STORE = Path("store")
EXIT_STOPPED = 130

Value = TypeVar("Value")


def _resolved(
    context: typer.Context, option: typer.CallbackParam, path: Path | None
) -> Path | None:
    """Resolve a folder option, given before or after the subcommand. The later one wins."""
    for level in (context, context.find_root()):
        source = level.get_parameter_source(str(option.name))
        if source and source.name == "COMMANDLINE":
            path = path if level is context else Path(level.params[str(option.name)])
            break
    return _keep(context, option, path.expanduser() if path else None)


def _keep(context: typer.Context, option: typer.CallbackParam, value: Value) -> Value:
    """Keep an option's value for `restore_features`."""
    context.meta[f"fscil.{option.name}"] = value
    return value


def restore_features(context: typer.Context, run: "Run") -> None:
    """Extract the features that a pack left out, with the command's --data and --device."""
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.inference import restoring

    data, device = context.meta.get("fscil.data"), context.meta.get("fscil.device", "auto")
    with progress_display() as display:
        restoring.restore_features(run, data, device, display.print, display.show_transfer)


def _load_plugins(context: typer.Context, paths: list[Path] | None) -> list[Path] | None:
    """Load the --plugin files, and $FSCIL_PLUGINS too if a subcommand takes the option."""
    in_variable = context.parent is not None and os.environ.get("FSCIL_PLUGINS")
    if (paths or in_variable) and not context.resilient_parsing:  # completion runs no code
        from fscil_tui import plugins

        root = context.find_root()
        root.call_on_close(plugins.unload_all)
        root.with_resource(plugins.explaining_errors(RunError))
        if in_variable:
            plugins.load_from_environment()
        for path in paths or []:
            plugins.load(path)
    return paths


def run_names(context: typer.Context, incomplete: str) -> list[str]:
    """List the run names for shell completion."""
    return open_store(Path(context.params.get("store_path") or DEFAULT_STORE)).names()


def run_and_sweep_names(context: typer.Context, incomplete: str) -> list[str]:

    store = open_store(Path(context.params.get("store_path") or DEFAULT_STORE))
    return [*store.sweep_names(), *store.names()]


def recipe_names(incomplete: str) -> list[str]:
    from fscil_tui.recipe.loading import bundled_names

    return [*bundled_names(), *glob.glob(f"{glob.escape(incomplete)}*.y*ml")]


StoreOption = Annotated[
    Path,
    typer.Option("--store", envvar="FSCIL_STORE", callback=_resolved, help="Where runs are kept."),
]
DataOption = Annotated[
    Path | None,
    typer.Option(
        "--data",
        envvar="FSCIL_DATA",
        callback=_resolved,
        help="The folder that holds your data sets and index_list/.",
    ),
]
PluginOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE.py",
        callback=_load_plugins,
        help="Run this file, and let recipes name its components; repeatable. Also $FSCIL_PLUGINS.",
    ),
]
AcceptOption = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE", help="The share of known photos not to call unknown; 0.95 by default."
    ),
]
CheckpointOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Skip base training, and take these weights. 'reference' is our own full run's.",
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
DetachOption = Annotated[bool, typer.Option("--detach", help="Go on in the background.")]
QueueOption = Annotated[
    bool,
    typer.Option("--queue", help="Wait for a device with room, and no other run of this store."),
]
RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's name, a unique prefix of it, 'last', or SWEEP/N.",
        autocompletion=run_names,
    ),
]
ResultArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's name, a unique prefix of it, 'last', or SWEEP/N. RUN@2 is its second result.",
        autocompletion=run_names,
    ),
]
DeviceOption = Annotated[str, typer.Option(callback=_keep, help="auto, cpu, mps, cuda or cuda:N.")]
RecipeArgument = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="A YAML file, or a name such as cifar100/clom.",
        autocompletion=recipe_names,
    ),
]
OverridesArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...", help="Recipe keys to change, such as train.epochs=10."
    ),
]


def open_store(path: Path) -> "Store":
    from fscil_tui.store.store import Store

    if path.exists() and not path.is_dir():
        raise InputError(f"the store {path} is a file; give --store a folder")
    return Store(path.absolute())


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints strings verbatim, since they often hold users' text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tell(message: str, style: str | None = None) -> None:
    """Print a message on stderr."""
    console(stderr=True).print(message, style=style, soft_wrap=True)


def warn(message: str) -> None:
    tell(f"warning: {message}", "yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_result(run: "Run", number: int, as_json: bool) -> None:
    from fscil_tui.report.results.stored import result_row
    from fscil_tui.report.tables.one_run import result_json, result_table

    if as_json:
        print_json(result_json(run, number))
    else:
        console().print(result_table(result_row(run, number)))
