"""The text of `--help`, from which the manual's reference is also made.

Typer's own help shows Python's types, gives flags a value, and lists the commands last.
"""

import inspect
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from fscil_tui.cli.examples import EXAMPLES

WIDEST, WIDEST_NAME = 100, 24
VALUE_NAMES = {int: "N", float: "NUMBER", Path: "PATH"}  # for an option without a metavar


class Parameter(NamedTuple):
    """The help entry of one option or argument."""

    name: str
    default: str
    meaning: str
    heading: str


def usage(command: Any, path: str) -> str:
    """Return a command's usage line, where `path` is like `fscil data show`."""
    arguments = (each for each in command.params if each.param_type_name == "argument")
    return " ".join([path, *map(_argument_name, arguments)])


def parameters(command: Any) -> Iterator[Parameter]:
    """Describe a command's options, and those of its arguments that have a help text."""
    kinds = get_type_hints(inspect.unwrap(command.callback)) if command.callback else {}
    for each in command.params:
        kind, is_option = kinds.get(each.name), each.param_type_name == "option"
        sentences = [
            each.help,
            f"One of {', '.join(choices)}." if (choices := _choices(kind)) else "",
            f"Also ${each.envvar}." if each.envvar else "",
        ]
        if is_option or each.help:
            yield Parameter(
                _option_name(each, kind) if is_option else _argument_name(each),
                "" if each.default is None or each.default is False else str(each.default),
                " ".join(filter(None, sentences)),
                _help_section(each, "Options" if is_option else "Arguments"),
            )


def help_text(command: Any, path: str) -> str:
    width = min(shutil.get_terminal_size().columns, WIDEST)
    commands = getattr(command, "commands", {})
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    for name, each in commands.items():
        sections[_help_section(each, "Commands")][name] = each.help.partition("\n\n")[0]
    for each in parameters(command):
        default = f" Default: {each.default}." if each.default else ""
        sections[each.heading][each.name] = each.meaning + default
    blocks = [f"{_bold('Usage:')} {usage(command, path)}{' COMMAND' * bool(commands)} [OPTIONS]"]
    summary, *details = (_wrapped(each, width) for each in command.help.split("\n\n"))
    blocks += [summary, *details] if commands else [summary]
    if examples := EXAMPLES.get(path):
        blocks.append("\n  ".join([_bold("Examples:" if examples[1:] else "Example:"), *examples]))
    blocks += (f"{_bold(f'{title}:')}\n{_columns(rows, width)}" for title, rows in sections.items())
    if commands:
        blocks.append(f"`{path} COMMAND --help` shows a command's options and an example.")
    return "\n\n".join(blocks if commands else [*blocks, *details])


class _OwnHelp:
    def get_help(self, ctx: Any) -> str:
        return help_text(self, ctx.command_path)


class Command(_OwnHelp, TyperCommand):
    """A command that prints `help_text`."""


class Group(_OwnHelp, TyperGroup):
    """A group of commands that prints `help_text`."""


class App(typer.Typer):
    """A Typer app whose commands print `help_text`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(cls=Group, pretty_exceptions_enable=False, **options)
        self.callback(invoke_without_command=True)(_help_without_command)

    def command(self, name: str | None = None, **options: Any) -> Callable[[Any], Any]:
        return super().command(name, cls=Command, **options)


def _help_without_command(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(2)


def _help_section(item: Any, default: str) -> str:
    return item.rich_help_panel if isinstance(item.rich_help_panel, str) else default


def _argument_name(argument: Any) -> str:
    name = str(argument.metavar or argument.name.upper())
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _option_name(option: Any, kind: Any) -> str:
    names = ", ".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return names
    by_type = (VALUE_NAMES[each] for each in (kind, *get_args(kind)) if each in VALUE_NAMES)
    return f"{names} {option.metavar or next(by_type, option.opts[0].lstrip('-').upper())}"


def _choices(kind: Any) -> list[str]:
    if isinstance(kind, EnumType):
        return list(map(str, kind))
    inner = get_args(kind)
    return list(inner) if get_origin(kind) is Literal else [c for k in inner for c in _choices(k)]


def _columns(rows: Mapping[str, str], width: int) -> str:
    """Lay out names beside their meanings. A long name gets a line of its own."""
    indent = 4 + max((len(name) for name in rows if len(name) <= WIDEST_NAME), default=0)
    lines = []
    for name, meaning in rows.items():
        start, text = f"  {name}  ", _wrapped(meaning, width, indent)
        lines += [start, text] if len(start) > indent else [start + text[len(start) :]]
    return "\n".join(filter(None, map(str.rstrip, lines)))


def _wrapped(text: str, width: int, indent: int = 0) -> str:
    one_line = " ".join(text.split())
    lines = textwrap.wrap(
        one_line, max(width - indent, 20), break_long_words=False, break_on_hyphens=False
    )
    return textwrap.indent("\n".join(lines), " " * indent)


def _bold(text: str) -> str:
    return typer.style(text, bold=True)
