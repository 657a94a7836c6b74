"""YAML as recipes need it: YAML 1.2 numbers, no repeated keys, and bounded size."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from fscil_tui.errors import InputError

MAX_BYTES = 64 * 1024
MAX_VALUES = 10_000
MAX_DEPTH = 20

_INT = re.compile(r"^[-+]?[0-9]+$")
_FLOAT = re.compile(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$")
_DROPPED_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("int", "float", "timestamp", "value")}


class _Loader(yaml.SafeLoader):
    # YAML 1.1 reads 5e-4 as text, 010 as eight and 1:30 as ninety.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag not in _DROPPED_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


for _class in (_Loader, _Dumper):
    _class.add_implicit_resolver("tag:yaml.org,2002:int", _INT, list("-+0123456789"))
    _class.add_implicit_resolver("tag:yaml.org,2002:float", _FLOAT, list("-+.0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def parse(text: str | bytes, origin: str) -> Any:
    """Read one YAML document; `origin` names it in error messages."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{origin}: a recipe may hold at most {MAX_BYTES // 1024} KiB")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root, origin)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{origin}{line}: not valid YAML: {error.problem}. Check its brackets and indentation, "
            "and that its spaces are not tabs or no-break spaces"
        ) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{origin}: not text ({error.reason}); save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{origin}: nested more than {MAX_DEPTH} levels deep") from None
    except (ValueError, KeyError) as error:
        raise InputError(f"{origin}: not valid YAML: {error}") from None


def dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def dump_inline(value: object) -> str:
    """Spell `value` on one line, as it would be typed after KEY=."""
    listed = yaml.dump(
        [value], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=MAX_BYTES
    )
    return listed.strip()[1:-1]


def _check_nodes(root: yaml.Node, origin: str) -> None:
    """Walk the document with its aliases expanded, before anything is built from it."""
    pending: list[tuple[yaml.Node, tuple[str, ...]]] = [(root, ())]
    for count, (node, path) in enumerate(pending):
        if len(path) > MAX_DEPTH:
            raise InputError(f"{origin}: nested more than {MAX_DEPTH} levels deep")
        if max(count, len(pending)) > MAX_VALUES:
            raise InputError(f"{origin}: expands to more than {MAX_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            pending.extend((item, (*path, "item")) for item in node.value)
        elif isinstance(node, yaml.MappingNode):
            lines: dict[Hashable, int] = {}
            for key, value in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{origin}, line {line}: a key must be a plain word")
                if key.value in lines:
                    raise InputError(
                        f"{origin}: {'.'.join((*path, key.value))} is repeated, on lines "
                        f"{lines[key.value]} and {line}; keep one"
                    )
                lines[key.value] = line
                pending.append((value, (*path, key.value)))
