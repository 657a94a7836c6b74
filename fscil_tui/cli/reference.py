"""The manual's reference of commands and of recipe keys, made from the code.

python -m fscil_tui.cli.reference docs
"""

import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from fscil_tui.cli import app
from fscil_tui.cli.examples import EXAMPLES
from fscil_tui.cli.help import parameters, usage
from fscil_tui.components import Component, Registry, Role, described
from fscil_tui.files import write_text
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.yaml_text import dump_inline

PRINTED_ROLES = (Role.PROTOCOL, Role.BUDGET)
MADE_BY = "<!-- `make reference` writes this page from the code. Do not edit it. -->"
SHARED_OPTIONS = ("--store", "--data", "--plugin")
UNLISTED = ("--install-completion", "--show-completion")


def pages() -> dict[str, str]:
    """Return the Markdown of each reference page, by file name."""
    blocks = {"command-reference.md": _command_reference(), "recipe-keys.md": _key_reference()}
    return {name: "\n\n".join(filter(None, each)) + "\n" for name, each in blocks.items()}


def _command_reference() -> Iterator[str]:
    root = typer.main.get_command(app)
    yield from ("# Command reference", MADE_BY)
    yield "`fscil` alone opens the dashboard. A command that lists these options takes them too."
    yield _options_table(root, without=UNLISTED)
    yield from _command_sections(root, "fscil")


def _command_sections(group: Any, start: str) -> Iterator[str]:
    for name, command in group.commands.items():
        path = f"{start} {name}"
        if hasattr(command, "commands"):
            yield from _command_sections(command, path)
            continue
        shared = [f"[{each.opts[0]}]" for each in command.params if each.opts[0] in SHARED_OPTIONS]
        yield from (f"## {path}", f"`{' '.join([usage(command, path), *shared])}`")
        summary, *details = map(_markdown_line, command.help.split("\n\n"))
        yield from (summary, "\n".join(["```sh", *EXAMPLES[path], "```"]))
        yield from (_options_table(command, without=SHARED_OPTIONS), *details)


def _options_table(command: Any, without: tuple[str, ...]) -> str:
    rows = ((each.name, each.default, each.meaning) for each in parameters(command))
    return _table("option", (row for row in rows if row[0].split()[0] not in without))


def _key_reference() -> Iterator[str]:
    yield from ("# Recipe keys", MADE_BY)
    yield "These are the defaults. `fscil recipes show RECIPE --explain` gives a recipe's values."
    yield "A key's [role](metrics.md#roles) is method or runtime, unless another is given."
    fields = Recipe.model_fields
    sections = [
        key for key in fields if key in REGISTRIES or isinstance(fields[key].default, BaseModel)
    ]
    yield _table("key", _rows({k: v for k, v in fields.items() if k not in sections}, ""))
    for section in sections:
        yield from (f"## {section}", described(fields[section], ""))
        if section in REGISTRIES:
            yield from _components(section, REGISTRIES[section])
        else:
            yield _table("key", _rows(type(fields[section].default).model_fields, f"{section}."))


def _components(section: str, registry: Registry[Any]) -> Iterator[str]:
    """Document the keys that all of a section's components share, and then each one's own."""
    kinds = {name: registry.load(name) for name in registry.names() if registry.is_built_in(name)}
    base: Any = next(
        each for each in next(iter(kinds.values())).__mro__ if Component in each.__bases__
    )
    shared = list(_rows(base.model_fields, f"{section}."))
    yield _table("key", shared)
    for name, kind in kinds.items():
        summary = _markdown_line(inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0])
        yield from (f"### {section}.name={name}", summary)
        yield _table("key", [r for r in _rows(kind.model_fields, f"{section}.") if r not in shared])


def _rows(
    fields: Mapping[str, Any], prefix: str, values: BaseModel | None = None
) -> Iterator[tuple[str, str, str]]:
    """Yield each key's name, default and meaning. `values` overrides the fields' defaults."""
    for key, field in fields.items():
        default = getattr(values, key) if values else field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield prefix + key, "", described(field, prefix)
            yield from _rows(type(default).model_fields, f"{prefix}{key}.", default)
        else:
            spelled = "" if field.is_required() and not values else dump_inline(default)
            roles = (f" Its role is {each}." for each in field.metadata if each in PRINTED_ROLES)
            yield prefix + key, spelled, described(field, prefix) + "".join(roles)


def _table(kind: str, rows: Iterable[tuple[str, str, str]]) -> str:
    def code(text: str) -> str:
        return "`{}`".format(text.replace("|", "\\|")) if text else ""

    lines = [f"| {code(n)} | {code(d)} | {_markdown_line(m)} |" for n, d, m in rows]
    return "\n".join([f"| {kind} | default | meaning |", "|---|---|---|", *lines]) if lines else ""


def _markdown_line(text: str | None) -> str:
    """Join text into one line, and escape `|` and `<` for Markdown."""
    return re.sub(r"[|<]", r"\\\g<0>", " ".join((text or "").split()))


if __name__ == "__main__":
    for file_name, page in pages().items():
        write_text(Path(sys.argv[1], file_name), page)
