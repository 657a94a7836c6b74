"""Expanding KEY=A,B overrides into a grid of plain KEY=VALUE ones."""

import itertools
import math
import re
from collections.abc import Sequence

from fscil_tui.errors import InputError
from fscil_tui.recipe.layers import not_an_override

MAX_CELLS = 1000

# As in YAML, a quote opens a string only where a value starts, so o'brien is a plain word.
_TOKEN = re.compile(r"""(?:^|(?<=[\[{,:]))\s*(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*')|.""", re.DOTALL)


def grid_cells(overrides: Sequence[str]) -> list[list[str]]:
    """Return every combination as KEY=VALUE overrides. The last key's values change fastest."""
    axes = [_expand_override(override) for override in overrides]
    if (cells := math.prod(map(len, axes))) > MAX_CELLS:
        raise InputError(
            f"these values make a grid of {cells:,} cells, and the limit is {MAX_CELLS:,}; "
            "give fewer, or split the grid"
        )
    return [list(cell) for cell in itertools.product(*axes)]


def key_of(override: str) -> str:
    return override.partition("=")[0].strip()


def _expand_override(override: str) -> list[str]:
    key, equals, text = override.partition("=")
    if not equals:
        raise not_an_override(override)
    values = _split(text)
    if len(values) > 1 and "" in values:
        raise InputError(
            f"{override!r} has an empty value; write KEY=A,B with no space or extra comma"
        )
    if len(set(values)) < len(values):
        raise InputError(f"{override!r} repeats a value; keep one")
    return [f"{key}={value}" for value in values]


def _split(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    values, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "," and depth <= 0:
            values.append(text[start : token.start()].strip())
            start = token.end()
    return [*values, text[start:].strip()]
