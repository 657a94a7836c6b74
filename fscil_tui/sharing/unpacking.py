"""Reading a pack, which may be anyone's. Nothing in it runs, or is written outside the store."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from fscil_tui.errors import InputError
from fscil_tui.sharing.layout import (
    CHUNK_BYTES,
    MANIFEST,
    MAX_FILES,
    Manifest,
    check_limits,
    is_run_file,
)
from fscil_tui.store import lifecycle
from fscil_tui.store.features import check_self_contained
from fscil_tui.store.hidden import hidden_path
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep

Member = tuple[int, Callable[[], IO[Any]]]  # its size, and how to open it

# What file managers and Python leave in any folder. It is never read.
_LITTER = re.compile(r"(^|/)(__MACOSX/|__pycache__/|\._[^/]*$|\.DS_Store$|Thumbs\.db$)")


def unpack(store: Store, path: Path) -> tuple[Manifest, list[str]]:
    """Add a pack's runs and sweeps to the store. Return its manifest and the runs already there.

    A name that something else has taken is refused before anything is added.
    """
    with opened(store, path) as (packed, manifest):
        present = [name for name in manifest.runs if store.run(name).path.exists()]
        taken = [name for name in present if not _is_same(store.run(name), packed.run(name))]
        for name in manifest.sweeps:
            ours, theirs = (each.sweep_file(name) for each in (store, packed))
            if ours.exists() and _run_names_by_cell(ours) != _run_names_by_cell(theirs):
                taken.append(name)
        if taken:
            raise InputError(
                f"{store.path} has something else called {', '.join(taken[:5])}, or an earlier "
                "state of it; remove that, or unpack into another --store"
            )
        for name in manifest.runs:
            if name not in present:
                lifecycle.adopt(store, packed.run(name))
            elif store.run(name).has_only_outline and packed.run(name).features_file.exists():
                packed.run(name).features_file.replace(store.run(name).features_file)
        for name in manifest.sweeps:
            if not (target := store.sweep_file(name)).exists():
                target.parent.mkdir(exist_ok=True)
                shutil.move(packed.sweep_file(name), target)
    return manifest, present


@contextmanager
def opened(store: Store, path: Path) -> Iterator[tuple[Store, Manifest]]:
    """Unpack into a temporary store hidden inside `store`, and yield it with the manifest."""
    with hidden_path(store) as folder:
        folder.mkdir(parents=True)
        packed = Store(folder)
        try:
            with _members(path.expanduser()) as members:
                manifest = _extract(members, packed, path)
            _check_records(packed, manifest)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
            raise InputError(f"{path} is not a whole pack ({error}); fetch it again") from None
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", f"{path}: ")) from None
        yield packed, manifest


@contextmanager
def _members(path: Path) -> Iterator[dict[str, Member]]:
    """Yield the files of a ZIP file, or of the folder that it was unzipped to, by name."""
    if path.is_dir():
        files = (each for each in islice(path.rglob("*"), 2 * MAX_FILES) if not each.is_symlink())
        yield {
            each.relative_to(path).as_posix(): (each.stat().st_size, partial(each.open, "rb"))
            for each in files
            if each.is_file()
        }
        return
    with zipfile.ZipFile(path) as archive:
        infos = [each for each in archive.infolist() if not each.is_dir()]
        if {each.compress_type for each in infos} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile("it has another compression than deflate")
        # zipfile gives no more of a member than its stated size, and checks its CRC.
        yield {each.filename: (each.file_size, partial(archive.open, each)) for each in infos}


def _extract(members: dict[str, Member], packed: Store, path: Path) -> Manifest:
    members = {name: each for name, each in members.items() if not _LITTER.search(name)}
    tops = (name.removesuffix(MANIFEST) for name in members if f"/{name}".endswith(f"/{MANIFEST}"))
    top = min(tops, key=len, default="")  # zipping a folder puts its name in front
    members = {name.removeprefix(top): each for name, each in members.items()}
    sizes = {name: size for name, (size, _) in members.items()}
    check_limits(path, sizes)
    if MANIFEST not in members:
        raise InputError(f"{path} is not a whole pack from `fscil pack`: it has no {MANIFEST}")
    if (needed := sum(sizes.values())) > shutil.disk_usage(packed.path).free:
        raise InputError(f"{path} unpacks to {needed / 2**30:,.1f} GiB; the store's disk has less")
    _copy(members.pop(MANIFEST), packed.path / MANIFEST)
    manifest = Manifest.read(packed.path / MANIFEST)
    runs, sweeps = set(manifest.runs), {f"sweeps/{name}.json" for name in manifest.sweeps}
    for name, member in members.items():
        first, run, inner, *_ = [*name.split("/", 2), "", ""]
        if name not in sweeps and not (first == "runs" and run in runs and is_run_file(inner)):
            raise InputError(f"{path} holds {name[:200]!r}, which no pack does")
        _copy(member, packed.path / name)
    return manifest


def _copy(member: Member, target: Path) -> None:
    """Write a member as a plain file, even if the archive calls it a link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with member[1]() as source, target.open("wb") as file:
        shutil.copyfileobj(source, file, CHUNK_BYTES)


def _check_records(packed: Store, manifest: Manifest) -> None:
    for run in map(packed.run, manifest.runs):
        lifecycle.detach_from_origin(run)
        run.check_results()
        for file in filter(Path.exists, (run.features_file, run.outline_file)):
            check_self_contained(file)
    for name in manifest.sweeps:
        if Sweep.read(file := packed.sweep_file(name)).name != name:
            raise InputError(f"{file} is the record of another sweep")


def _is_same(ours: Run, theirs: Run) -> bool:
    """Whether `ours` is the same run as `theirs`, and has all of its results."""

    def moments(run: Run) -> set[tuple[int, float]]:
        return {(0, run.info().created), *((n, r.created) for n, r in run.results().items())}

    return moments(theirs) <= moments(ours)


def _run_names_by_cell(path: Path) -> list[list[str]]:
    return [cell.runs for cell in Sweep.read(path).cells]
