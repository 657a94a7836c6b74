"""Components from files that the user names: `--plugin FILE.py`, $FSCIL_PLUGINS or the API.

No recipe or store can name such a file, so neither can run code.
"""

import inspect
import os
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from fscil_tui.backbones import BACKBONES, Backbone
from fscil_tui.classifiers import CLASSIFIERS, Classifier
from fscil_tui.components import Component, Registry
from fscil_tui.data import DATA_SOURCES, DataSource
from fscil_tui.errors import InputError, RunError
from fscil_tui.methods import METHODS, Method
from fscil_tui.metrics import FURTHER_METRICS, METRICS, Metric, metric_key
from fscil_tui.plugins.files import PluginFile

VARIABLE = "FSCIL_PLUGINS"
_WORD_START = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
REGISTRIES: dict[str, Registry[Any]] = {
    "data": DATA_SOURCES,
    "backbone": BACKBONES,
    "method": METHODS,
    "incremental": CLASSIFIERS,
}
# The kinds that a plug-in may add: a recipe's sections, and metrics.
KINDS: dict[str, Registry[Any]] = REGISTRIES | {"metric": FURTHER_METRICS}
BASES: dict[str, type[Component]] = {
    "data": DataSource,
    "backbone": Backbone,
    "method": Method,
    "incremental": Classifier,
    "metric": Metric,
}


class NameTakenError(InputError):
    """A plug-in's component has the name of another."""


@dataclass(frozen=True)
class Plugin:
    file: PluginFile
    names: dict[str, list[str]]  # of its components, by section

    def offers(self, section: str, name: str) -> bool:
        return name in self.names.get(section, [])


_LOADED: dict[Path, Plugin] = {}


def loaded() -> list[Plugin]:
    return list(_LOADED.values())


def load(path: Path) -> Plugin:
    """Run a plug-in file and register its components. A file that was edited is run again."""
    return load_file(PluginFile.read(path.expanduser().resolve()))


def load_file(file: PluginFile) -> Plugin:
    if same := next((each for each in loaded() if each.file.digest == file.digest), None):
        return same
    _unload(file.path)
    _check_neighbours(file)
    try:
        components = _find_components(file, file.run())
    except BaseException as error:
        file.forget()
        if isinstance(error, InputError | KeyboardInterrupt):
            raise
        # Only a file that cannot be read as text has no line to blame.
        cause = _describe_at_line(error, [file]) or f"{file.path}: {error}; save it as UTF-8"
        raise InputError(cause) from error
    for section, named in components.items():
        KINDS[section].from_files |= named
    names = {section: list(named) for section, named in components.items()}
    return _LOADED.setdefault(file.path, Plugin(file, names))


def load_from_environment() -> None:
    for text in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
        if (path := Path(text).expanduser().resolve()) not in _LOADED:
            load(path)


def unload_all() -> None:
    for path in list(_LOADED):
        _unload(path)


def known_names(section: str) -> list[str]:
    load_from_environment()
    return KINDS[section].names()


def options() -> list[str]:
    """Return the `--plugin` arguments that give another command this process's plug-ins."""
    return [argument for path in _LOADED for argument in ("--plugin", str(path))]


@contextmanager
def for_child_processes() -> Iterator[None]:
    """Pass the loaded plug-ins to child processes, through the environment."""
    before = os.environ.get(VARIABLE, "")
    os.environ[VARIABLE] = os.pathsep.join(map(str, _LOADED))
    try:
        yield
    finally:
        os.environ[VARIABLE] = before


def explained(error: BaseException) -> str | None:
    """Describe an error with the plug-in's line that caused it, if any did."""
    return _describe_at_line(error, [each.file for each in loaded()])


@contextmanager
def explaining_errors(kind: type[InputError | RunError]) -> Iterator[None]:
    """Re-raise an error from a plug-in's code as `kind`, with an explanation."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        if text := explained(error):
            raise kind(text) from error
        raise


def _describe_at_line(error: BaseException, files: Iterable[PluginFile]) -> str | None:
    frames = [(f.filename, f.lineno, f.line) for f in traceback.extract_tb(error.__traceback__)]
    cause = str(error)
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno, error.text))
        cause = error.msg
    for filename, number, line in reversed(frames):
        if any(file.holds(filename) for file in files):
            message = f"{filename}, line {number}: {type(error).__name__}: {cause}"
            return f"{message}\n    {line.strip()}" if line else message
    return None


def _find_components(file: PluginFile, module: ModuleType) -> dict[str, dict[str, type[Component]]]:
    own = [
        kind
        for kind in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if issubclass(kind, Component) and kind.__module__ == module.__name__
    ]
    found: dict[str, dict[str, type[Component]]] = {}
    for kind in own:
        section = next((each for each, base in BASES.items() if issubclass(kind, base)), None)
        is_parent = any(other is not kind and issubclass(other, kind) for other in own)
        is_helper = kind.__name__.startswith("_") or (is_parent and inspect.isabstract(kind))
        if section is None or is_helper:
            continue
        if inspect.isabstract(kind):
            missing = " and ".join(sorted(kind.__abstractmethods__))
            raise InputError(f"{file.path}: the class {kind.__name__} must define {missing}")
        name = _component_name(kind)
        is_standard = section == "metric" and metric_key(name) in METRICS
        if is_standard or name in found.get(section, {}) or name in KINDS[section].names():
            raise NameTakenError(
                f"{file.path}: the class {kind.__name__} would be {section}.name={name}, which is "
                f"taken {_taken_by(section, name)}. Rename it, or give it a default such as "
                f'name: str = "my_{name}"'
            )
        found.setdefault(section, {})[name] = kind
    if not found:
        raise InputError(
            f"{file.path} defines no subclass of Method, Classifier, Backbone or DataSource, "
            "nor of Metric; fscil_tui.api has them all"
        )
    return found


def _component_name(kind: type[Component]) -> str:
    """Return the default of a component's own `name` field, or its class name in snake case."""
    default = kind.model_fields["name"].default
    if "name" in inspect.get_annotations(kind) and isinstance(default, str):
        return default
    return _WORD_START.sub("_", kind.__name__).lower()


def _taken_by(section: str, name: str) -> str:
    if KINDS[section].is_built_in(name) or (section == "metric" and metric_key(name) in METRICS):
        return "by a built-in component"
    owner = next((each.file.path for each in loaded() if each.offers(section, name)), None)
    return f"by {owner}" if owner else "by an installed package or another of its classes"


def _check_neighbours(file: PluginFile) -> None:
    """Refuse plug-ins that import different modules of one name, as a process holds only one."""
    for other in (each.file for each in loaded()):
        for name in file.neighbours().values():
            if other.sources.get(name, file.sources[name]) != file.sources[name]:
                raise InputError(
                    f"{file.path} and {other.path} each import another {name}; rename one of those"
                )


def _unload(path: Path) -> None:
    if plugin := _LOADED.pop(path, None):
        plugin.file.forget()
        for section, names in plugin.names.items():
            for name in names:
                del KINDS[section].from_files[name]
