"""Typed settings, and the registries that find a component's class by its recipe name."""

import inspect
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo


class Role(StrEnum):
    """What a recipe key changes, which decides how tables show it."""

    PROTOCOL = "protocol"  # what is tested, or what a session may see: another table
    BUDGET = "budget"  # what the method was given: a mark, printed in every format
    METHOD = "method"  # the method itself: a mark, which a paper keeps in a comment
    RUNTIME = "runtime"  # nothing but rounding: no mark


T = TypeVar("T")
ProtocolKey = Annotated[T, Role.PROTOCOL]
BudgetKey = Annotated[T, Role.BUDGET]
MethodKey = Annotated[T, Role.METHOD]
RuntimeKey = Annotated[T, Role.RUNTIME]


@dataclass(frozen=True)
class When:
    """The condition under which a recipe key has an effect. It stands in the key's annotation.

    Attributes:
        text: What follows "It applies only". A {} stands for the key's section, such as `train.`.
        holds: The test, which is called with that section and the whole recipe.
    """

    text: str
    holds: Callable[[Any, Any], object]

    @classmethod
    def equal(cls, key: str, *values: str) -> "When":
        """Return the condition that the section's `key` has one of these values."""
        text = f"with {{}}{key}={' or '.join(values)}"
        return cls(text, lambda section, recipe: getattr(section, key) in values)

    @classmethod
    def set(cls, *keys: str) -> "When":
        """Return the condition that one of these keys is neither null, zero, false nor empty."""
        text = f"with {' or '.join(f'{{}}{key}' for key in keys)}"
        return cls(text, lambda section, recipe: any(getattr(section, key) for key in keys))

    def words(self, prefix: str) -> str:
        return self.text.replace("{}", prefix)


IN_TRAINING = When("where a network trains on images", lambda _, recipe: recipe.trains_on_images)


def conditions_of(field: FieldInfo) -> list[When]:
    """Return the conditions under which a recipe key applies."""
    return [each for each in field.metadata if isinstance(each, When)]


def described(field: FieldInfo, prefix: str) -> str:
    """Return a key's description, and when it applies. `prefix` is like `train.`."""
    conditions = ", and ".join(each.words(prefix) for each in conditions_of(field))
    return (field.description or "") + (f" It applies only {conditions}." if conditions else "")


class Settings(BaseModel):
    """A section of a recipe. Each field is a key, and its `Field(description=...)` is its help.

    It is frozen, and strict, because lax mode reads `epochs: true` as 1.
    """

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)

    def declared_role(self, key: str) -> Role | None:
        """Return the role that a dotted key is annotated with, or else its nearest section's."""
        name, _, rest = key.partition(".")
        if (field := type(self).model_fields.get(name)) is None:
            return None
        own = next((each for each in field.metadata if isinstance(each, Role)), None)
        inner = getattr(self, name)
        return (inner.declared_role(rest) if isinstance(inner, Settings) else None) or own


class Component(Settings):
    """A section whose `name` picks the class, and so the other keys.

    List in `path_keys` the fields that name a file or a folder. What lies there, and not where it
    lies, then counts in a run's identity.
    """

    path_keys: ClassVar[tuple[str, ...]] = ()
    citation: ClassVar[str | None] = None  # a plug-in's own BibTeX entry

    name: str = Field(description="Which component this is. It decides the section's other keys.")

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        """Whether a key's value is a path, to be made absolute from its recipe's folder."""
        return key in cls.path_keys

    @classmethod
    def own_citation(cls) -> str | None:
        """Return this class's BibTeX entry, ignoring one that it only inherits."""
        text = inspect.cleandoc(vars(cls).get("citation") or "")
        if text and not citation_key(text):
            raise ValueError(f"{cls.__name__}.citation should be BibTeX, like @article{{key, ...}}")
        return text or None

    def paths(self) -> dict[str, Path]:
        texts = {key: value for key, value in self if isinstance(value, str)}
        return {key: Path(text) for key, text in texts.items() if self.is_path(key, text)}


C = TypeVar("C", bound=Component)


class Registry(Generic[C]):
    """The component classes by name: built in, in an entry-point `group`, or from plug-in files."""

    def __init__(self, group: str, built_in: dict[str, str]) -> None:
        self._group = group
        self.built_in = built_in
        self.from_files: dict[str, type[C]] = {}

    def names(self) -> list[str]:
        return sorted({*self.built_in, *self.from_files, *entry_points(group=self._group).names})

    def is_built_in(self, name: str) -> bool:
        return name in self.built_in

    def load(self, name: str) -> type[C]:
        """Import the class called `name`; raise ValueError if there is none."""
        if name in self.from_files:
            return self.from_files[name]
        if name in self.built_in:
            point = EntryPoint(name, self.built_in[name], self._group)
        elif name in (installed := entry_points(group=self._group)).names:
            point = installed[name]
        else:
            raise ValueError(
                f"unknown name {name!r}; {suggest(name, self.names())} "
                "(--plugin FILE.py adds your own)"
            )
        loaded = point.load()
        if not point.attr:  # a built-in module, which defines one component
            kinds = (each for each in vars(loaded).values() if isinstance(each, type(Component)))
            own = (each for each in kinds if each.__module__ == point.module)
            (loaded,) = (each for each in own if issubclass(each, Component))
        component: type[C] = loaded
        return component


def modules_in(folder: str, file: str = "") -> dict[str, str]:
    """Map names to the modules in a folder of this package, or to each subfolder's `file`."""
    root = Path(__file__).parent
    paths = sorted((root / folder).glob(f"[a-z]*/{file}.py" if file else "[a-z]*.py"))
    modules = (".".join(path.relative_to(root.parent).with_suffix("").parts) for path in paths)
    names = (path.parent.name if file else path.stem for path in paths)
    return {n: each.removesuffix(".__init__") for n, each in zip(names, modules, strict=True)}


def citation_key(entry: str) -> str | None:
    """Return the key of one BibTeX entry, if it has one that is safe in a `\\cite`."""
    found = re.fullmatch(r"@[A-Za-z]+\s*\{\s*([A-Za-z0-9_:./+-]+)\s*,.*\}", entry, re.DOTALL)
    return found[1] if found else None


def suggest(word: str, valid: list[str], prefix: str = "") -> str:
    """Name the nearest valid word, after `prefix`, or all of them when none is near."""
    near = get_close_matches(word, valid, n=1, cutoff=0.6)
    return f"did you mean {prefix + near[0]!r}?" if near else choose_from(valid)


def choose_from(valid: list[str]) -> str:
    """List the valid words, quoted as they are typed, since one may hold a comma."""
    return f"choose from {', '.join(map(shlex.quote, valid))}"
