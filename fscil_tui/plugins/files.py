"""A plug-in file with the modules beside it that it imports, read once and run from memory.

So its digest, the copy that a run keeps and the code that runs are always the same text.
"""

import linecache
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path, PurePosixPath
from types import ModuleType

from fscil_tui.errors import InputError
from fscil_tui.plugins.sources import RUN_FROM_TEXT, digest_of, gather_sources


@dataclass(frozen=True)
class PluginFile(MetaPathFinder, Loader):
    """The text of a plug-in file and of the modules that it imports, and their importer."""

    path: Path  # where its author keeps it, also when the text came from a copy
    sources: dict[str, bytes]  # by their paths from its folder; its own comes first

    @classmethod
    def read(cls, path: Path, origin: Path | None = None) -> "PluginFile":
        if not path.is_file():
            raise InputError(f"the plug-in {path} is not a file; check --plugin and $FSCIL_PLUGINS")
        if path.suffix.lower() != ".py":
            raise InputError(f"the plug-in {path} is not a Python file; its name must end in .py")
        return cls(origin or path, gather_sources(path.parent, path.name))

    @property
    def digest(self) -> str:
        return digest_of(self.sources)

    @property
    def module_name(self) -> str:
        """The module's name, from its digest, since a file's name may be taken or invalid."""
        return f"fscil_plugin_{self.digest}"

    def neighbours(self) -> dict[str, str]:
        """Return the paths of the files that the plug-in imports, by module name."""
        return {
            file.removesuffix(".py").removesuffix("/__init__").replace("/", "."): file
            for file in list(self.sources)[1:]
        }

    def run(self) -> ModuleType:
        """Run the plug-in as a module, and make its neighbours importable until `forget`."""
        sys.meta_path.insert(0, self)
        RUN_FROM_TEXT.update(dict.fromkeys([self.module_name, *self.neighbours()], self.digest))
        spec = self._spec(self.module_name, self.path.name)
        module = sys.modules[self.module_name] = module_from_spec(spec)
        self.exec_module(module)
        return module

    def forget(self) -> None:
        sys.meta_path.remove(self)
        for name in (self.module_name, *self.neighbours(), *self._folders()):
            RUN_FROM_TEXT.pop(name, None)
            if getattr(sys.modules.get(name), "__loader__", None) is self:
                del sys.modules[name]

    def holds(self, filename: str) -> bool:
        """Say whether `filename` is one of this plug-in's source files."""
        return any(filename == str(self.path.parent / file) for file in self.sources)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if file := self.neighbours().get(name):
            return self._spec(name, file)
        if name in self._folders():  # one without an __init__.py
            return self._spec(name, f"{name.replace('.', '/')}/__init__.py")
        return None

    def exec_module(self, module: ModuleType) -> None:
        filename = str(module.__file__)
        source = self.sources.get(Path(filename).relative_to(self.path.parent).as_posix(), b"")
        code = compile(source, filename, "exec", dont_inherit=True)
        # Tracebacks then show these lines, whatever the file holds by that time.
        lines = decode_source(source).splitlines(keepends=True)
        linecache.cache[filename] = (len(source), None, lines, filename)
        exec(code, vars(module))

    def _folders(self) -> set[str]:
        folders = (folder for file in self.sources for folder in PurePosixPath(file).parents)
        return {".".join(folder.parts) for folder in folders if folder.parts}

    def _spec(self, name: str, file: str) -> ModuleSpec:
        # An empty search path keeps Python from finding anything there that was not read.
        inside: list[str] | None = [] if file.endswith("/__init__.py") else None
        spec = spec_from_file_location(
            name, self.path.parent / file, loader=self, submodule_search_locations=inside
        )
        assert spec is not None
        spec.submodule_search_locations = inside
        return spec
