"""Users' names, and counts, as they appear in messages."""

import os
from collections.abc import Sequence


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
