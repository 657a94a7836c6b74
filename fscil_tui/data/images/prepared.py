"""Decoding image files once, in parallel, into one uint8 array that later runs map from disk.

Every image is stretched to the array's shape, and its own height and width are kept beside it.
Crops are drawn in the image's own coordinates, so the stretch cancels when they are resampled.
"""

import hashlib
import json
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from fscil_tui.data.benchmark import Images, Sizes, pixel_digest
from fscil_tui.data.fetching.data_folders import DataFolders, building
from fscil_tui.data.images.decoding import (
    DEEP,
    PixelRange,
    UnreadableImageError,
    read_image,
    stretched,
)
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.memory import gibibytes

PACK_FORMAT = 3  # raise it whenever the same files would give another pack
NAMED_AT_MOST = 10
REPORT_EVERY = 256
FILES_PER_TASK = 4
DARK = 64  # a quarter of white
S = TypeVar("S")
T = TypeVar("T")
Reader = Callable[[Path], Image.Image]


@dataclass(frozen=True)
class Pack:
    images: Images
    sizes: Sizes
    fingerprint: str
    digests: Ints  # of each image's pixels at its own size


def packed(
    name: str,
    files: Sequence[Path],
    resolution: int,
    folders: DataFolders,
    pixel_range: PixelRange | None = None,
) -> Pack:
    """Decode the files into a cached pack, anew if a name, size, time or setting has changed."""
    read: Reader = partial(read_image, pixel_range=pixel_range)
    key = hashlib.sha256(f"{PACK_FORMAT} {resolution} {pixel_range}".encode())
    for stamp in in_parallel(_file_stamp, files, files_per_task=64):
        key.update(stamp)
    folder = folders.store / "prepared" / f"{name}-{key.hexdigest()[:16]}"
    if not folder.is_dir():
        with building(folder) as scratch:
            _decode_into(
                scratch, files, resolution, read, folders, has_range=pixel_range is not None
            )
    try:
        facts = json.loads((folder / "pack.json").read_bytes())
        images, sizes = np.load(folder / "images.npy", mmap_mode="r"), np.load(folder / "sizes.npy")
        return Pack(images, sizes, facts["fingerprint"], np.load(folder / "digests.npy"))
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise InputError(
            f"the cache {folder} cannot be read ({error}); delete it to decode the images again"
        ) from None


def pack_shapes(data_folder: Path) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield the fingerprint, height and width of each whole pack in the folder, of any format."""
    for facts in (data_folder / "prepared").glob("*/pack.json"):
        with suppress(OSError, ValueError, KeyError, EOFError):
            _, height, width, _ = np.load(facts.with_name("images.npy"), mmap_mode="r").shape
            yield json.loads(facts.read_bytes())["fingerprint"], (height, width)


def _file_stamp(file: Path) -> bytes:
    state = "unreadable"  # decoding will say why, together with all other faults
    with suppress(OSError):
        stat = file.stat()
        state = f"{stat.st_size} {stat.st_mtime_ns}"
    return os.fsencode(file) + f"\0{state}\n".encode()


def _decode_into(
    folder: Path,
    files: Sequence[Path],
    resolution: int,
    read: Reader,
    folders: DataFolders,
    *,
    has_range: bool,
) -> None:
    height, width = _common_shape(files, resolution, read, folders)
    _check_disk_space(folder, len(files), height, width)

    def decode(file: Path) -> tuple[tuple[int, int], Images, int, bool] | UnreadableImageError:
        try:
            image = read(file)
        except UnreadableImageError as error:
            return error
        size, digest = (image.height, image.width), pixel_digest(np.asarray(image))
        return size, stretched(image, height, width), digest, DEEP in image.info

    sizes, digests, failures, deep_maxima = [], [], [], []
    # Written in order, not through a memory map, on which a full disk would be a bus error.
    with (folder / "images.npy").open("wb+") as output:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(files), height, width, 3)}
        np.lib.format.write_array_header_1_0(output, header)
        first_pixel = output.tell()
        for done, outcome in enumerate(in_parallel(decode, files), 1):
            if isinstance(outcome, UnreadableImageError):
                failures.append(str(outcome))
            elif not failures:
                size, pixels, digest, is_deep = outcome
                output.write(pixels.data)
                sizes.append(size)
                digests.append(digest)
                deep_maxima += [pixels.max()] if is_deep else []
            if done % REPORT_EVERY == 0:
                folders.on_progress("decoding images", done, len(files))
        if failures:
            raise InputError(
                f"{len(failures):,} of {len(files):,} images cannot be read; replace them, or move "
                "them out of the folder:\n" + "\n".join(sorted(failures)[:NAMED_AT_MOST])
            )
        if not has_range and max(deep_maxima, default=DARK) < DARK:
            raise InputError(
                "the images of more than 8 bits are all below a quarter of their format's white, "
                "so their own white is unclear; give it as data.pixel_range, such as [0,16383] for "
                "14 bits, or [0,65535] if they are that dark"
            )
        # Runs hold this fingerprint, in which the sizes come before the pixels.
        own_sizes = np.array(sizes, dtype=float)
        output.seek(first_pixel)
        fingerprint = hashlib.file_digest(output, lambda: hashlib.sha256(own_sizes.tobytes()))
    np.save(folder / "sizes.npy", own_sizes)
    np.save(folder / "digests.npy", np.array(digests, dtype=np.int64))
    facts = {"format": PACK_FORMAT, "fingerprint": fingerprint.hexdigest()[:16]}
    (folder / "pack.json").write_text(json.dumps(facts))


def _common_shape(
    files: Sequence[Path], resolution: int, read: Reader, folders: DataFolders
) -> tuple[int, int]:
    """Find the largest height and width, up to `resolution`. Stop once both reach it.

    Only a decoded image tells its upright size: formats differ in what their headers give.
    """

    def measure(file: Path) -> tuple[int, int]:
        try:
            return read(file).size
        except UnreadableImageError:
            return 1, 1

    height = width = 1
    for done, (own_width, own_height) in enumerate(in_parallel(measure, files), 1):
        height, width = max(height, own_height), max(width, own_width)
        if min(height, width) >= resolution:
            break
        if done % REPORT_EVERY == 0:
            folders.on_progress("measuring images", done, len(files))
    return min(height, resolution), min(width, resolution)


def _check_disk_space(folder: Path, count: int, height: int, width: int) -> None:
    needed, free = count * height * width * 3, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{count:,} images of {height} x {width} pixels need {gibibytes(needed)} in the store, "
            f"whose disk has {gibibytes(free)} free. Give a smaller data.resolution, or give "
            "--store a folder on another disk"
        )


def in_parallel(
    work: Callable[[S], T],
    files: Sequence[S],
    files_per_task: int = FILES_PER_TASK,
    files_ahead: int = 0,
) -> Iterator[T]:
    """Map `work` over the files in order, on all cores, with few results waiting in memory.

    At least `files_ahead` are worked on while the caller is busy.
    """
    workers = min(32, os.cpu_count() or 1)
    waiting: deque[Future[list[T]]] = deque()
    with ThreadPoolExecutor(workers) as pool:  # Pillow releases the GIL
        for start in range(0, len(files), files_per_task):
            task = files[start : start + files_per_task]
            waiting.append(pool.submit(list, map(work, task)))
            if len(waiting) > max(2 * workers, files_ahead // files_per_task):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
