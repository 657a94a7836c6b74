"""Unpacking a data set's archive, once."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from fscil_tui.data.fetching.data_folders import DataFolders, building
from fscil_tui.errors import InputError


def unpacked(archive: Path, name: str, folders: DataFolders) -> Path:
    """Unpack an archive into the store, unless that is done, and return its folder there."""
    stat = archive.stat()
    target = folders.store / "unpacked" / f"{name}-{stat.st_size}-{stat.st_mtime_ns}"
    if not target.is_dir():
        folders.on_progress(f"unpacking {archive.name}", 0, None)
        with building(target) as scratch:
            _unpack(archive, scratch)
    return target


def _unpack(archive: Path, target: Path) -> None:
    """Extract a zip or tar archive, without writing outside `target`."""
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(target)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(target, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{archive} cannot be unpacked ({cause}); fetch it again") from None
