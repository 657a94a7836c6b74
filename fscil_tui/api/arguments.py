"""Converting Python values to command-line arguments and overrides."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from fscil_tui.api.common import AnyPath
from fscil_tui.components import Component
from fscil_tui.errors import InputError
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.yaml_text import dump_inline

Overrides = str | Sequence[str] | Mapping[str, Any]
P = ParamSpec("P")
R = TypeVar("R")

IN_A_FILE = (
    "A run keeps a copy of its code, and a sweep's workers load it, so a component must be in a "
    "file. In a notebook, start its cell with `%%writefile my_method.py`, call "
    "api.load_plugin('my_method.py'), and give the name that this returns"
)


def taking_numpy_numbers(function: Callable[P, R]) -> Callable[P, R]:
    """Let a function's keyword arguments be NumPy's numbers, as those from a data frame are."""

    @wraps(function)
    def call(*arguments: Any, **given: Any) -> R:
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        return function(*arguments, **plain)

    return call


def listed(given: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [str(given)] if isinstance(given, str | os.PathLike) else list(map(str, given))


def data_folder(given: AnyPath | None) -> Path | None:
    folder = given or os.environ.get("FSCIL_DATA")
    return Path(folder).expanduser() if folder else None


def overrides_in(
    given: Iterable[AnyPath | Overrides], *, lists_are_grids: bool = False
) -> list[str]:
    """Turn strings and dictionaries of recipe keys into a list of `KEY=VALUE` strings."""
    overrides = []
    for each in given:
        if isinstance(each, Mapping):
            for key, value in flatten(each).items():
                plain = _to_yaml_types(value)
                values = plain if lists_are_grids and isinstance(plain, list) else [plain]
                overrides.append(f"{key}={','.join(map(dump_inline, values))}")
        elif isinstance(plain := _to_yaml_types(each), str | list):
            overrides += listed(plain)
        else:
            raise InputError(f"{each!r} is not KEY=VALUE, nor a dictionary of keys")
    return overrides


@contextmanager
def explaining_unnamed_classes() -> Iterator[None]:
    """Explain an unknown name if the notebook or the running script defines a component."""
    try:
        yield
    except InputError as error:
        classes = [
            name
            for name, each in vars(sys.modules["__main__"]).items()
            if isinstance(each, type) and issubclass(each, Component)
            if each.__module__ == "__main__"
        ]
        if classes and "unknown name" in str(error):
            own = f"{', '.join(classes)}, defined here, cannot be named in a recipe"
            raise InputError(f"{error}\n{own}. {IN_A_FILE}") from None
        raise


def _to_yaml_types(value: object) -> object:
    """Convert a value to types that YAML can spell, or raise InputError."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return list(map(_to_yaml_types, value))
    if isinstance(value, dict):
        return {key: _to_yaml_types(each) for key, each in value.items()}
    if isinstance(value, type | Component):
        name = value.__name__ if isinstance(value, type) else type(value).__name__
        raise InputError(f"a recipe takes a component's name, not the class {name}. {IN_A_FILE}")
    if not isinstance(value, str | int | float | None):
        raise InputError(f"a recipe cannot hold {value!r}; give a number, a text or a list")
    return value
