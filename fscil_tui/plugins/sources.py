"""Gathering and hashing a plug-in's module and those that it imports, without running them."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import distributions
from importlib.util import resolve_name
from pathlib import Path, PurePosixPath

from fscil_tui.components import Component

PACKAGE = __name__.partition(".")[0]
Sources = Mapping[str, bytes]  # by their paths from the folder that imports start in

# The digests of modules that were run from text in memory, by their names.
RUN_FROM_TEXT: dict[str, str] = {}


@cache
def source_digest(component: type[Component]) -> str:
    """Hash the source of a component class. The cache keeps later edits from changing the hash."""
    modules = {kind.__module__ for kind in component.__mro__ if issubclass(kind, Component)}
    foreign = (name for name in modules if name.partition(".")[0] != PACKAGE)
    digests = sorted({RUN_FROM_TEXT.get(name) or _module_digest(name) for name in foreign})
    return digests[0] if len(digests) == 1 else _short_hash(map(str.encode, digests))


def digest_of(sources: Sources) -> str:
    """Hash the texts without their paths, so that moving or renaming a file changes nothing."""
    return _short_hash(sorted(text.replace(b"\r\n", b"\n") for text in sources.values()))


def gather_sources(
    root: Path, first: str, is_own: Callable[[str], bool] = lambda top_level_name: True
) -> dict[str, bytes]:
    """Read `first` and all that it imports from under `root`, transitively and inside functions."""
    sources: dict[str, bytes] = {}
    pending = [first]
    for file in pending:
        if file not in sources:
            sources[file] = (root / file).read_bytes()
            for name_parts in _imported_modules(file, sources[file]):
                if name_parts[0] != PACKAGE and is_own(name_parts[0]):
                    pending += _imported_files(root, name_parts)
    return sources


def _module_digest(name: str) -> str:
    path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    if path.suffix != ".py" or not path.is_file():
        return name  # compiled, or typed at a prompt: there is no source to follow
    root = path.parents[name.count(".") + (path.stem == "__init__")]
    first = path.relative_to(root).as_posix()
    # Among installed packages, a neighbour such as numpy is no part of the plug-in.
    for distribution in distributions(path=[str(root)]):
        # Its `files` would also look for each one on the disk, which takes seconds with torch's.
        record = (distribution.read_text("RECORD") or "").splitlines()
        if first in (files := [line.partition(",")[0] for line in record]):
            own = {file.partition("/")[0].removesuffix(".py") for file in files}
            return digest_of(gather_sources(root, first, own.__contains__))
    return digest_of(gather_sources(root, first))


def _imported_modules(file: str, source: bytes) -> Iterator[list[str]]:
    """Yield imported names, split at dots. `from a import b` gives a.b, which may be no module."""
    folders = PurePosixPath(file).parent.parts
    if folders:
        yield list(folders)
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return  # importing it will say where
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(folders):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(folders))
            yield from ([*module.split("."), alias.name] for alias in node.names)


def _imported_files(root: Path, name_parts: list[str]) -> Iterator[str]:
    """Yield the files under `root` that an import runs, its parent packages' included."""
    for depth in range(1, len(name_parts) + 1):
        stem = "/".join(name_parts[:depth])
        yield from (f for f in (f"{stem}.py", f"{stem}/__init__.py") if (root / f).is_file())


def _short_hash(texts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]
