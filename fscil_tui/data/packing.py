"""Decoding image files once, in parallel, into one uint8 array that later runs map from disk.

Every image is stretched to the array's shape, and its own height and width are kept beside it.
Crops are drawn in the image's own coordinates, so the stretch cancels when they are resampled.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import ExifTags, Image, ImageOps

from fscil_tui.data.benchmark import Images, Sizes
from fscil_tui.data.folders import DataFolders, building
from fscil_tui.errors import InputError

PACK_FORMAT = 1
NAMED_AT_MOST = 10
CHUNK = 256
T = TypeVar("T")


@dataclass(frozen=True)
class Pack:
    images: Images
    sizes: Sizes
    fingerprint: str


def packed(name: str, files: Sequence[Path], resolution: int, folders: DataFolders) -> Pack:
    """Any change to the files' names, sizes or times, or to `resolution`, makes a new pack."""
    key = hashlib.sha256(f"{PACK_FORMAT} {resolution}".encode())
    for file, stat in zip(files, _for_each(files, lambda row: files[row].stat()), strict=True):
        key.update(os.fsencode(file) + f"\0{stat.st_size} {stat.st_mtime_ns}\n".encode())
    folder = folders.store / "prepared" / f"{name}-{key.hexdigest()[:16]}"
    if not folder.is_dir():
        with building(folder) as scratch:
            _write(scratch, files, resolution, folders)
    try:
        return Pack(
            np.load(folder / "images.npy", mmap_mode="r"),
            np.load(folder / "sizes.npy"),
            json.loads((folder / "pack.json").read_bytes())["fingerprint"],
        )
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise InputError(f"{folder} is damaged ({error}); delete it to decode again") from None


def _write(folder: Path, files: Sequence[Path], resolution: int, folders: DataFolders) -> None:
    sizes = np.array(list(_for_each(files, lambda row: _upright_size(files[row]))), dtype=float)
    height, width = map(int, np.minimum(sizes.max(axis=0), resolution))
    digest = hashlib.sha256(sizes.tobytes())
    # Written in order, not through a memory map, on which a full disk would be a bus error.
    with (folder / "images.npy").open("wb") as output:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(files), height, width, 3)}
        np.lib.format.write_array_header_1_0(output, header)
        decoded = _for_each(files, lambda row: _decode(files[row], height, width))
        for done, pixels in enumerate(decoded, 1):
            output.write(pixels)
            digest.update(pixels)
            if done % CHUNK == 0:
                folders.on_progress("decoding images", done, len(files))
    np.save(folder / "sizes.npy", sizes)
    facts = {"format": PACK_FORMAT, "fingerprint": digest.hexdigest()[:16]}
    (folder / "pack.json").write_text(json.dumps(facts))


def _for_each(files: Sequence[Path], work: Callable[[int], T]) -> Iterator[T]:
    """In order, on all cores (Pillow releases the GIL). Ends by naming the files that failed."""
    failures: list[str] = []

    def attempt(rows: range) -> list[T]:
        results = []
        for row in rows:
            try:
                results.append(work(row))
            except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
                cause = str(getattr(error, "strerror", None) or error).partition(" '")[0]
                failures.append(f"{files[row]} ({cause})")
        return results

    rows, workers = range(len(files)), os.cpu_count() or 1
    slices = [rows[start : start + 16] for start in rows[::16]]
    with ThreadPoolExecutor(workers) as pool:
        for start in range(0, len(slices), 4 * workers):  # bounds the images held in memory
            for results in pool.map(attempt, slices[start : start + 4 * workers]):
                yield from results if not failures else ()
    if failures:
        raise InputError(
            f"{len(failures):,} of {len(files):,} images cannot be read; replace or remove them:\n"
            + "\n".join(sorted(failures)[:NAMED_AT_MOST])
        )


def _upright_size(file: Path) -> tuple[int, int]:
    with Image.open(file) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return image.size if on_its_side else (image.height, image.width)


def _decode(file: Path, height: int, width: int) -> bytes:
    with Image.open(file) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.mode == "P":
            image = image.convert("RGBA")  # palettes may carry transparency
        return image.convert("RGB").resize((width, height), Image.Resampling.BICUBIC).tobytes()
