from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.help import App
from fscil_tui.errors import InputError

app = App(help="Find, print, copy and check recipes.")


@app.callback(invoke_without_command=True)
def default(context: typer.Context, plugin: common.PluginOption = None) -> None:
    if context.invoked_subcommand is None:
        list_recipes()


@app.command("list")
def list_recipes(plugin: common.PluginOption = None) -> None:
    """List the bundled recipes, and the names that your plug-in files add."""
    from rich.table import Column

    from fscil_tui import plugins
    from fscil_tui.recipe.loading import bundled_names, bundled_path, load_recipe
    from fscil_tui.report.tables.terminal import plain_table

    rows = ((name, load_recipe(bundled_path(name)).description) for name in bundled_names())
    names = Column("recipe", no_wrap=True, style="bold")
    common.console().print(plain_table([names, "description"], rows))
    for each in plugins.loaded():
        additions = (
            f"--metric {name}" if section == "metric" else f"{section}.name={name}"
            for section in each.names
            for name in each.names[section]
        )
        print(f"\n{each.file.path} adds: {' '.join(additions)}")


@app.command()
def show(
    recipe: common.RecipeArgument,
    overrides: common.OverridesArgument = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say what each key means.")] = False,
    plugin: common.PluginOption = None,
) -> None:
    """Print a recipe with every key resolved."""
    from fscil_tui.recipe.explanations import explained_text
    from fscil_tui.recipe.loading import load_recipe, recipe_text

    resolved = load_recipe(recipe, overrides or [])
    print(explained_text(resolved) if explain else recipe_text(resolved), end="")


@app.command()
def copy(
    recipe: common.RecipeArgument,
    destination: Annotated[Path, typer.Argument(help="A new file, or a folder.")] = Path(),
    plugin: common.PluginOption = None,
) -> None:
    """Write a recipe, with every key resolved, to a file that you can edit."""
    from fscil_tui.recipe.loading import load_recipe, recipe_text

    resolved, destination = load_recipe(recipe), destination.expanduser()
    if destination.is_dir():
        destination /= f"{resolved.data.name}-{resolved.method.name}.yaml"
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        with destination.open("x", encoding="utf-8") as file:
            file.write(recipe_text(resolved))
    except FileExistsError:
        raise InputError(f"{destination} exists; give another destination") from None
    print(destination)


@app.command()
def check(
    words: Annotated[
        list[str],
        typer.Argument(metavar="RECIPE... [KEY=VALUE]...", autocompletion=common.recipe_names),
    ],
    plugin: common.PluginOption = None,
) -> None:
    """Validate recipes without running them.

    A recipe may have 64 KiB, 10,000 values after aliases are expanded, 20 levels of nesting and 16
    of `extends`.
    """
    from fscil_tui.recipe.idle_keys import checked_recipe
    from fscil_tui.recipe.loading import recipes_and_overrides

    references, overrides = recipes_and_overrides(words)
    problems = []
    for reference in references:
        try:
            checked_recipe(reference, overrides)
            print(f"{reference}: ok")
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
