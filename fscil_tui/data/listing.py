"""Which files of a folder are images, and which of its folders are classes."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fscil_tui.data.wording import first_few, printable
from fscil_tui.errors import InputError

# HEIC is listed although Pillow may not read it: such photos are then named, not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".heic"),
)


@dataclass
class Listing:
    """The images of each class, both in sorted order, and what had to be passed over."""

    classes: dict[str, list[Path]] = field(default_factory=dict)
    loose_images: list[Path] = field(default_factory=list)  # beside the class folders
    unreachable: list[Path] = field(default_factory=list)  # broken links and closed folders

    def warnings(self) -> list[str]:
        causes = {
            "not used, for lying outside every class folder": self.loose_images,
            "passed over, as broken links or folders that cannot be opened": self.unreachable,
        }
        return [
            f"{cause}: {first_few([printable(path) for path in paths])}"
            for cause, paths in causes.items()
            if paths
        ]


def list_classes(folder: Path) -> Listing:
    """Each subfolder is a class, with the images at any depth in it. It may have none."""
    listing = Listing(loose_images=images_directly_in(folder), unreachable=broken_links(folder))
    for each in subfolders(folder):
        name = printable(normalised(each.name))
        if name in listing.classes:
            raise InputError(f"{printable(folder)} has two folders called {name}; rename one")
        files = image_files(each, on_unreachable=listing.unreachable.append)
        listing.classes[name] = sorted(files, key=lambda file: normalised(file.as_posix()))
    return listing


def image_files(
    folder: Path, on_unreachable: Callable[[Path], object] = lambda path: None
) -> Iterator[Path]:
    """At any depth, through links, in an order that does not depend on the file system.

    A broken link with an image's name is listed, so that reading it names the fault.
    """
    visited = set()
    walk = os.walk(folder, followlinks=True, onerror=lambda e: on_unreachable(Path(e.filename)))
    for parent, folders, files in walk:
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for name in sorted(files):
            path = Path(parent, name)
            if is_image_name(name):
                yield path
            elif _is_broken_link(path):
                on_unreachable(path)


def subfolders(folder: Path) -> list[Path]:
    found = [each for each in folder.iterdir() if not is_clutter(each.name) and os.path.isdir(each)]
    return sorted(found, key=lambda each: normalised(each.name))


def images_directly_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if is_image_name(each.name) and each.is_file())


def broken_links(folder: Path) -> list[Path]:
    return sorted(filter(_is_broken_link, folder.iterdir()))


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not is_clutter(name)


def is_clutter(name: str) -> bool:
    """What file managers, archivers and notebooks leave among people's files."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def normalised(text: str) -> str:
    """macOS stores accents decomposed, and Windows writes backslashes."""
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def _is_broken_link(path: Path) -> bool:
    return not is_clutter(path.name) and os.path.islink(path) and not os.path.exists(path)
