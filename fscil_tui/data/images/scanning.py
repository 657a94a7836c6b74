"""Which files of a folder are images, and an account of all the others."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fscil_tui.wording import counted, first_few, printable

# A file of such a name must be an image, so a damaged one is named. Pillow judges any other.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".heic", ".heif"),
)
CLUTTER = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini")


@dataclass
class PassedOver:
    """The visible files that a scan did not take."""

    loose_images: list[Path] = field(default_factory=list)  # beside the class folders
    unreachable: list[Path] = field(default_factory=list)  # broken links and closed folders
    other_files: list[Path] = field(default_factory=list)

    def add_files_in(self, folder: Path) -> None:
        """Note the files that lie beside a folder's class folders."""
        for path in sorted(folder.iterdir()):
            if not os.path.isdir(path) and self.takes(path):
                self.loose_images.append(path)

    def takes(self, file: Path) -> bool:
        """Whether a file is an image. Any other visible file is noted.

        A broken link with an image's name is taken, so that reading it names the fault.
        """
        from fscil_tui.data.images.decoding import is_image  # spares `eval` importing Pillow

        if is_clutter(file.name):
            return False
        if file.name.lower().endswith(IMAGE_SUFFIXES) or is_image(file):
            return True
        (self.other_files if os.path.exists(file) else self.unreachable).append(file)
        return False

    def warnings(self) -> list[str]:
        """Warn of the skipped files that may have been meant as images."""
        causes = {
            "not used, for lying outside every class folder": self.loose_images,
            "passed over, as broken links or folders that cannot be opened": self.unreachable,
        }
        return [f"{cause}: {_first_few_paths(paths)}" for cause, paths in causes.items() if paths]

    def notice(self) -> str:
        count = counted(len(self.other_files), "file")
        message = f"passed over {count} that Pillow does not read as images"
        return f"{message}: {_first_few_paths(self.other_files)}" if self.other_files else ""


def image_files(folder: Path, passed_over: PassedOver | None = None) -> Iterator[Path]:
    """Yield the images at any depth, through links, in the same order on any file system."""
    rest, visited = passed_over or PassedOver(), set()
    for parent, folders, files in os.walk(
        folder, followlinks=True, onerror=lambda e: rest.unreachable.append(Path(e.filename))
    ):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        yield from filter(rest.takes, (Path(parent, name) for name in sorted(files)))


def subfolders(folder: Path) -> list[Path]:
    """List the visible subfolders, sorted. A folder that cannot be opened has none."""
    if not os.access(folder, os.R_OK):
        return []
    found = [each for each in folder.iterdir() if not is_clutter(each.name) and os.path.isdir(each)]
    return sorted(found, key=lambda each: normalised(each.name))


def has_images_directly(folder: Path) -> bool:
    files = folder.iterdir() if os.access(folder, os.R_OK) else ()
    return any(map(PassedOver().takes, filter(Path.is_file, files)))


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER


def normalised(text: str) -> str:
    """Compose accents, which macOS stores decomposed, and turn backslashes into slashes."""
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def _first_few_paths(paths: list[Path]) -> str:
    return first_few([printable(path) for path in paths])
