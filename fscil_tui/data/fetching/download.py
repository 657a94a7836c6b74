"""Downloading one file, across broken connections, and checking it against a pinned digest."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from fscil_tui.data.fetching.data_folders import OnProgress
from fscil_tui.errors import InputError
from fscil_tui.files import locked

TIMEOUT_SECONDS = 30
PAUSES_SECONDS = (1, 2, 4)  # before each new try, counted afresh once a try has got further
CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Remote:
    url: str
    algorithm: str
    digest: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


def download(remote: Remote, target: Path, on_progress: OnProgress, hint: str) -> None:
    """Download and check a file. `hint` ends any error's message."""
    with downloaded(remote, target.parent, on_progress, hint) as file:
        file.replace(target)


@contextmanager
def downloaded(remote: Remote, folder: Path, on_progress: OnProgress, hint: str) -> Iterator[Path]:
    """Download and check a file, yield its path, and delete it once the block has succeeded.

    Until then it lies hidden in `folder`, where a later call continues it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    partial, lock = (folder / f".{remote.file_name}.{ending}" for ending in ("part", "lock"))
    with locked(lock):
        _download_with_retries(remote, partial, on_progress, hint)
        hasher = hashlib.new(remote.algorithm, usedforsecurity=False)
        with partial.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hasher).hexdigest()
        if digest != remote.digest:
            partial.unlink()
            raise InputError(
                f"{remote.url} arrived cut short or changed ({remote.algorithm} {digest}, "
                f"expected {remote.digest}). {hint}"
            )
        yield partial
        partial.unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def _download_with_retries(
    remote: Remote, partial: Path, on_progress: OnProgress, hint: str
) -> None:
    # Every data set's recipe loads this module, and these are slow to import.
    from http.client import HTTPException
    from ssl import SSLError
    from urllib.error import HTTPError, URLError

    pauses, furthest = list(PAUSES_SECONDS), _size(partial)
    while True:
        try:
            return _resume_download(remote, partial, on_progress)
        except (URLError, HTTPException, SSLError, TimeoutError, ConnectionError) as error:
            status = error.code if isinstance(error, HTTPError) else None
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and partial.exists():
                return None  # all of it is here already
            if _size(partial) > furthest:
                pauses, furthest = list(PAUSES_SECONDS), _size(partial)
            may_pass = status is None or status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS
            if not (may_pass and pauses):
                cause = f"could not download {remote.url} ({getattr(error, 'reason', error)})"
                if _size(partial):
                    cause += f"; the next try continues after the first {_size(partial):,} bytes"
                raise InputError(f"{cause}. {hint}") from None
            time.sleep(pauses.pop(0))


def _resume_download(remote: Remote, partial: Path, on_progress: OnProgress) -> None:
    from urllib.request import Request, urlopen

    start = _size(partial)
    request = Request(remote.url, headers={"Range": f"bytes={start}-"} if start else {})
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:  # this server sends only whole files
            start = 0
        total = None if response.length is None else start + response.length
        with partial.open("ab" if start else "wb") as file:
            while chunk := response.read1(CHUNK_BYTES):
                file.write(chunk)
                if file.tell() // CHUNK_BYTES != (file.tell() - len(chunk)) // CHUNK_BYTES:
                    on_progress(remote.file_name, file.tell(), total)
            on_progress(remote.file_name, file.tell(), total)
    if total is not None and _size(partial) < total:
        raise ConnectionError("the connection closed early")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
