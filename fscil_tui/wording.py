"""Users' names, and counts, as they appear in messages."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text


def counted(count: int, noun: str) -> str:
    """`1 class`, or `1,200 classes`."""
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def first_few(names: Sequence[str], most: int = 3) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def printable(name: str | os.PathLike[str]) -> str:
    r"""A file's name as valid text: a byte that is not UTF-8 is written like `\xe9`."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def in_words(words: Sequence[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, or `a, b and c`."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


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
