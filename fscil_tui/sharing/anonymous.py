"""A run's text files without host names, user names and paths, for double-blind review."""

import getpass
import json
import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.loading import bundled_names, recipes_and_overrides
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.store.events import EventTail
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

ANONYMOUS = "anonymous"
LEFT_OUT = ("log.txt", "images.json", "annotations.json")
NUMERIC_EVENTS = ("start", "train", "preview", "session")
BLANKED = dict.fromkeys(("gpu_uuid", "owner", "data_folder")) | {
    "host": ANONYMOUS,
    "waits_for": [],
    "message": "",
}
EVERYONES_NAMES = {"root", "user", "admin", "localhost"}
_FOLDERS = re.compile(r"(?<![\w.:/\\-])(~|\.\.?|[A-Za-z]:)?[/\\]([^/\\\s]+[/\\])*(?=\S)")


class Anonymiser:
    """Cuts every path down to its last part, and replaces the names of hosts and of the user."""

    def __init__(self, store: Store, runs: Sequence[Run]) -> None:
        recipes = [flatten(stored_layer(run.recipe_file).values) for run in runs]
        paths = [(k, v) for each in recipes for k, v in each.items() if os.path.isabs(str(v))]
        self._path_keys = {key for key, _ in paths}
        # In a sentence, only a known folder shows where a path with spaces ends.
        places = [store.path, Path.cwd(), *(run.info().data_folder for run in runs)]
        known = [Path(each) for each in (*places, *(path for _, path in paths)) if each]
        folders = {f"{each}{os.sep}" for path in known for each in path.parents[:-1]}
        self._folders = sorted(folders, key=len, reverse=True)
        hosts = {start.host for run in runs for start in run.provenance().starts}
        names = {platform.node(), *hosts}
        for find_name in (getpass.getuser, lambda: Path.home().name):
            with suppress(KeyError, OSError, RuntimeError):  # a container's user may have neither
                names.add(find_name())
        names |= {name.partition(".")[0] for name in names}
        longest_first = sorted(names - EVERYONES_NAMES - {ANONYMOUS, ""}, key=len, reverse=True)
        either = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._names = re.compile(rf"(?<![^\W_])({either})(?![^\W_])", re.IGNORECASE)

    def name_in(self, text: str) -> str | None:
        """Return the first host or user name in the text."""
        return found[0] if (found := self._names.search(text)) else None

    def betrays(self, source: str) -> bool:
        """Whether a plug-in's source holds one of the names, or a path that a run has used."""
        return bool(self.name_in(source)) or any(folder in source for folder in self._folders)

    def rewritten(self, path: Path) -> Iterator[bytes]:
        """Yield the anonymised content of a JSON file, a recipe or the events."""
        if path.suffix == ".jsonl":
            tail = EventTail(path)
            while (events := tail.read(2**20)) or tail.behind:
                kept = (each for each in events if each["kind"] in NUMERIC_EVENTS)
                yield "".join(f"{json.dumps(each)}\n" for each in kept).encode()
        elif path.suffix == ".yaml":
            yield yaml_text.dump(self._anonymised("", stored_layer(path).values)).encode()
        else:
            yield json.dumps(self._anonymised("", json.loads(path.read_bytes())), indent=2).encode()

    def _anonymised(self, key: str, value: Any) -> Any:
        if key in BLANKED:
            return BLANKED[key]
        if key == "words":  # of a sweep
            recipes, overrides = recipes_and_overrides(value)
            return [*self._anonymised("recipe", recipes), *self._anonymised("", overrides)]
        if isinstance(value, dict):
            return {each: self._anonymised(each, inner) for each, inner in value.items()}
        if isinstance(value, list):
            return [self._anonymised(key, each) for each in value]
        if not isinstance(value, str) or key in ("name", "key", "role") or value in bundled_names():
            return value
        is_path = key in ("source", "recipe", "folder", *self._path_keys) or os.path.isabs(value)
        text = _last_part(value) if is_path else self._without_folders(value)
        return self._names.sub(ANONYMOUS, text)

    def _without_folders(self, text: str) -> str:
        key, equals, values = text.partition("=")
        if equals and key.strip() in self._path_keys:
            return f"{key}={','.join(map(_last_part, values.split(',')))}"
        for folder in self._folders:
            text = text.replace(folder, "")
        return _FOLDERS.sub("", text)


def _last_part(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name
