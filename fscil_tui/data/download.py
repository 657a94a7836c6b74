"""Downloading one file and checking it against a pinned digest."""

import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

from fscil_tui.data.folders import OnProgress
from fscil_tui.errors import InputError

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Remote:
    url: str
    algorithm: str
    digest: str


def download(remote: Remote, target: Path, on_progress: OnProgress, hint: str) -> None:
    """`hint` tells the user how to get the file another way."""
    digest = hashlib.new(remote.algorithm, usedforsecurity=False)
    try:
        with urlopen(remote.url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
            total = response.length
            while chunk := response.read(1 << 18):
                file.write(chunk)
                digest.update(chunk)
                on_progress(remote.url.rpartition("/")[2], file.tell(), total)
    except (URLError, HTTPException, TimeoutError, ConnectionError) as error:
        reason = getattr(error, "reason", error)
        raise InputError(f"could not download {remote.url} ({reason}). {hint}") from None
    if digest.hexdigest() != remote.digest:
        raise InputError(
            f"{remote.url} arrived cut short or changed ({remote.algorithm} "
            f"{digest.hexdigest()}, expected {remote.digest}). {hint}"
        )
