"""What each key of a recipe means, from its field's description."""

import textwrap
from collections.abc import Iterator

from pydantic import BaseModel

from fscil_tui.components import described
from fscil_tui.recipe import yaml_text

LINE_LENGTH = 100


def descriptions(settings: BaseModel, prefix: str = "") -> dict[str, str]:
    """Map each dotted key and section to its description, which a plug-in may leave blank."""
    found = {}
    for key, field in type(settings).model_fields.items():
        found[prefix + key] = " ".join(described(field, prefix).split())
        if isinstance(value := getattr(settings, key), BaseModel):
            found |= descriptions(value, f"{prefix}{key}.")
    return found


def explained_text(settings: BaseModel) -> str:
    """Return YAML that loads as the same recipe, with a comment above each key."""
    return "".join(_explained_lines(settings, "")).lstrip()


def _explained_lines(settings: BaseModel, prefix: str) -> Iterator[str]:
    indent = "  " * prefix.count(".")
    values, start = settings.model_dump(), f"{indent}# "
    for key, field in type(settings).model_fields.items():
        if not indent:
            yield "\n"
        comment = textwrap.wrap(described(field, prefix), LINE_LENGTH - len(start))
        yield from (f"{start}{line}\n" for line in comment)
        if isinstance(value := getattr(settings, key), BaseModel) and values[key]:
            yield f"{indent}{key}:\n"
            yield from _explained_lines(value, f"{prefix}{key}.")
        else:
            yield textwrap.indent(yaml_text.dump({key: values[key]}), indent)
