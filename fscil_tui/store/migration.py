"""Reading the files of earlier releases as today's records. They stay on the disk as they are.

Format 1 held a run's data set as a label, and its marks as sentences.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from fscil_tui.components import Role
from fscil_tui.errors import InputError
from fscil_tui.setting import Setting, Tested
from fscil_tui.store.marks import FACTS, Mark, other_protocol_keys
from fscil_tui.store.records import Result

Values = dict[str, Any]

IMPORTED = "imported"  # the data set and the method of features that name none
BUDGET_KEYS = r".*\.(size|epochs|episodes)|data.(base_images|shot_seed|resolution)|backbone.weights"
FOLDER_KEYS = {"root", "session_lists", "class_seed", "split_seed", "test_fraction", "spare_images"}


def recipe(values: Values) -> None:
    """A run stores every key of its recipe, as they were in the release that made it."""
    runtime, data = values.get("runtime"), values.get("data")
    if isinstance(runtime, dict):
        runtime.pop("overlap_gradients", None)
    if isinstance(data, dict) and data.get("name") == "folder" and data.keys() >= FOLDER_KEYS:
        data.setdefault("split_rule", "shuffled")
        data.setdefault("class_depth", 1)
        data.setdefault("unlisted", "drop")


def is_shuffled(folder: Path) -> bool:
    """Whether this run split a folder of images as every run did before `data.split_rule`."""
    data = _stored(folder, "data") if (folder / "recipe.yaml").exists() else {}
    return data.get("name") == "folder" and data.get("split_rule", "shuffled") == "shuffled"


def run_info(values: Values, folder: Path) -> Values:
    label, is_ours = values["dataset"], not values.get("imported")
    is_export = not is_ours and values["method"] != IMPORTED  # exports name their method
    setting = Setting.from_label(label)
    # The name of a folder, or one that was given on import, may end as a label does.
    if not is_export and setting.validation and not _stored(folder, "data").get("hold_out"):
        setting = Setting(dataset=label)
    if "on_images" not in values and values["method"] == "baseline":
        classifier = _stored(folder, "incremental")
        values["on_images"] = classifier.get("name") if "exemplars" in classifier else None
    is_stated = values.get("pretraining_stated")
    is_stated = is_ours or is_export if is_stated is None else is_stated
    if not (values.get("pretrained") or is_stated):
        values["pretrained"] = None
    return values | {"setting": setting}


def result(values: Values, path: Path, setting: Setting) -> Values:
    marks, draws = list(map(mark, values.get("marks", []))), values.get("draws") or {}
    is_validation = setting.validation or bool(values.get("hold_out"))
    setting = setting.replace(validation=is_validation, other_keys=other_protocol_keys(marks))
    if values.get("way") or draws.get("shuffle_classes"):
        scored = _as_scored(values, path)
        if values.get("way"):
            values |= {"way": scored.way, "shot": scored.shot}
        how = {"regrouped": bool(values.get("way") or values.get("shot"))}
        how["shuffled"] = draws.get("shuffle_classes", False)
        found = tested(
            path.parents[1], values.get("hold_out"), values.get("way"), values.get("shot")
        )
        setting = setting.replace(tested=(found or scored).model_copy(update=how))
    if values.get("generalised_accuracy"):  # session 0's was too low, by up to a half
        values["generalised_accuracy"][0] = values["accuracy"][0]
        if intervals := draws.get("intervals"):
            intervals["generalised_accuracy"][0] = intervals["accuracy"][0]
    return values | {"marks": marks, "setting": setting}


def measured_setting(label: str, recorded: str) -> Setting:
    """Of a line of measured.csv. Earlier releases wrote only the label, and a user may edit it."""
    with suppress(ValueError):
        if (setting := Setting.model_validate_json(recorded)).label() == label:
            return setting
    return Setting.from_label(label)


def training_stage(event: Values) -> int:
    """Of a `phase` event, from 1. Earlier releases had it only in the text."""
    found = re.search(r", stage (\d+)", event["text"])
    return int(event.get("stage") or (found[1] if found else 1))


def is_earlier_sweep(values: object) -> bool:
    return isinstance(values, dict) and "format" in values and "scorings" not in values


def sweep(values: Values) -> Values:
    """A sweep once listed, after its own cells, a cell for each answer that `eval` had added."""
    words, cells = values["words"], values["cells"]
    is_suite = words[:1] == ["reproduce"] and "row" in cells[0]["values"]
    keys = [word for word in words[1:] if "=" in word and not word.endswith((".yaml", ".yml"))]
    typed = {"recipe": words[0], "overrides": keys} if words and not is_suite else {}
    own = [cell | typed for cell in cells if cell.get("added") is None]
    scorings: dict[str, Values] = {}
    for added in _by_command([cell for cell in cells if cell.get("added") is not None]):
        scoring = _scoring(added, own)
        scorings.pop(key := repr([scoring["overrides"], scoring["protocol"]]), None)
        scorings[key] = scoring
    suite = {"kind": "suite", "source": words[1]} if is_suite else {}
    return values | suite | {"cells": own, "scorings": list(scorings.values())}


def _by_command(added: list[Values]) -> list[list[Values]]:
    """The cells that one `eval` added for one classifier stand together, each row's once."""

    def command(cell: Values) -> object:
        return cell["added"], *map(cell["protocol"].get, ("draws", "draw_seed", "shuffle_classes"))

    def row(cell: Values) -> object:
        return cell["runs"][0], cell["incremental"]

    groups: list[list[Values]] = []
    for cell in added:
        if (
            groups
            and command(groups[-1][0]) == command(cell)
            and row(cell) not in map(row, groups[-1])
        ):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return groups


def _scoring(added: list[Values], own: list[Values]) -> Values:
    protocol = dict(added[0]["protocol"])
    for key in ("way", "shot", "hold_out"):  # where rows differ, each has its run's own
        given = [cell["protocol"][key] for cell in added if cell["protocol"][key]]
        protocol[key] = given[0] if given and given.count(given[0]) == len(given) else None
    protocol["validation"] = bool(added[0]["protocol"]["hold_out"] and not protocol["hold_out"])
    classifiers = [
        cell | {"below": row["incremental"]}
        for row in own
        for cell in added
        if cell["runs"][0] in row["runs"] and cell["values"].items() <= row["values"].items()
    ]
    words, metrics = added[0]["added"], dict.fromkeys(added[0]["metrics"])
    return {
        "words": words,
        "overrides": words,
        "classifiers": classifiers,
        "protocol": protocol,
        "metric_codes": metrics,
    }


def mark_teen_shift(result: Result) -> None:
    """Mark a shift of 0.1 where it is no longer TEEN's default, so that rows still tell it."""
    key, settings = "incremental.shift", result.incremental
    has_old_default = (settings.get("name"), settings.get("shift")) == ("teen", 0.1)
    is_marked = any(each.key == key for each in result.marks)
    if has_old_default and not is_marked and result.setting.dataset in ("cub200", "mini_imagenet"):
        result.marks.append(Mark(key=key, role=Role.METHOD, value="0.1", standard="0.5"))
        if result.overrides and not any(key in word for word in result.overrides):
            result.overrides.append(f"{key}=0.1")


def tested(
    folder: Path, hold_out: int | None, way: int | None = None, shot: int | None = None
) -> Tested | None:
    """What a result was tested on, from its run's features. None if those are gone."""
    from fscil_tui.store.features import read_features  # h5py is slow to import

    try:
        features = read_features(folder / "features.h5", only_labels=True)
        features = features.for_validation(hold_out) if hold_out else features
        return features.tested(features.pools(way, shot))
    except (InputError, OSError):
        return None


def _as_scored(values: Values, path: Path) -> Tested:
    """A result's `way` was only its first session's, and its `shot` the largest."""
    from fscil_tui.store.class_details import SHOTS_KEPT, ClassDetails

    base, *_, classes = ends = values["classes"]
    shots = [values.get("shot") or 0] * (classes - base)
    with suppress(InputError):
        if images := ClassDetails.read(path.with_suffix(".npz")).images:
            kept = Counter(images.shot_labels.tolist())
            shots = [kept[c] if kept[c] < SHOTS_KEPT else shots[0] for c in range(base, classes)]
    ways = tuple(end - start for start, end in pairwise(ends))
    return Tested(base_classes=base, ways=ways, shots=tuple(shots), test_images=0)


def mark(text: str) -> Mark:
    if found := re.fullmatch(r"(?:fewer|more) epochs \((\d+) of (\d+)\)", text):
        return Mark(key="train.epochs", role=Role.BUDGET, value=found[1], standard=found[2])
    if found := re.fullmatch(r"(\w+(?:\.\w+)+)=(.*)", text, re.DOTALL):
        key, role = found[1], Role.PROTOCOL if found[1].startswith("data.") else Role.METHOD
        role = Role.BUDGET if re.fullmatch(BUDGET_KEYS, key) else role
        return Mark(
            key=key, role=Role.RUNTIME if key == "data.spare_images" else role, value=found[2]
        )
    patterns = {key: re.escape(words).replace(r"\{\}", "(.*)") for key, (_, words) in FACTS.items()}
    matches = ((key, re.fullmatch(pattern, text, re.DOTALL)) for key, pattern in patterns.items())
    return next(Mark.of_fact(key, *found.groups()) for key, found in matches if found)


def _stored(folder: Path, section: str) -> Values:
    """A section of the run's recipe."""
    return dict(_parsed((folder / "recipe.yaml").read_bytes()).get(section) or {})


@lru_cache(16)
def _parsed(text: bytes) -> Values:
    import yaml

    try:
        return dict(yaml.load(text, yaml.CSafeLoader))
    except yaml.YAMLError:
        raise InputError("its recipe.yaml is damaged") from None
