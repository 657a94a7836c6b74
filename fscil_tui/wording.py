"""Users' names, and counts, as they appear in messages."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: `1 class`, or `1,200 classes`."""
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def first_few(names: Sequence[str], most: int = 3) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def printable(name: str | os.PathLike[str]) -> str:
    r"""Return a file's name as valid text, writing a byte that is not UTF-8 like `\xe9`."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def in_words(items: Sequence[str], conjunction: str = "and") -> str:
    """Join items as a sentence does: `a`, `a and b`, or `a, b and c`."""
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]


def shortened(text: "Text", width: int, kept: int) -> "Text":
    """Fit a text into `width` cells, with an ellipsis before its last `kept` characters."""
    if text.cell_len <= width:
        return text
    head, tail = (
        text.divide([len(text) - kept])
        if 0 < kept < len(text)
        else (text.copy(), text.blank_copy())
    )
    tail = tail if tail.cell_len < width else text.blank_copy()
    head.truncate(width - tail.cell_len, overflow="ellipsis")
    return head.append_text(tail)
