"""Spelling the commands that messages suggest, so that they work when they are pasted."""

import os
import shlex
from pathlib import Path


def store_option(store: Path) -> list[str]:
    """Return the words that point a command at a store, if it would not find that by itself."""
    usual = Path(os.environ.get("FSCIL_STORE") or "store").expanduser().absolute()
    return [] if store.absolute() == usual else ["--store", str(store)]


def command_line(store: Path, *words: str) -> str:
    return shlex.join(["fscil", *words, *store_option(store)])
