"""The commands that messages suggest, ready to paste."""

import os
import shlex
from pathlib import Path


def store_option(store: Path) -> list[str]:
    """Return `--store PATH`, or nothing for the default store."""
    usual = Path(os.environ.get("FSCIL_STORE") or "store").expanduser().absolute()
    return [] if store.absolute() == usual else ["--store", str(store)]


def command_line(store: Path, *arguments: str) -> str:
    return shlex.join(["fscil", *arguments, *store_option(store)])
