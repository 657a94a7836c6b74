"""Reading the files of earlier releases as today's records.

Format 1 held a run's data set as a label, and its marks as sentences. Releases have also added
keys within a format.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from fscil_tui.components import Role
from fscil_tui.errors import InputError
from fscil_tui.setting import Setting, Tested
from fscil_tui.store.marks import FACTS, Mark, other_protocol_keys
from fscil_tui.store.records import IMPORTED, Result

Values = dict[str, Any]

BUDGET_KEYS = r".*\.(size|epochs|episodes)|data.(base_images|shot_seed|resolution)|backbone.weights"
FOLDER_KEYS = {"root", "session_lists", "class_seed", "split_seed", "test_fraction", "spare_images"}
# What a result of version 0.1.0 lacks.
LATER_KEYS = {"top5_accuracy", "generalised_accuracy", "forgetting", "backward_transfer"}
LATER_KEYS |= {"accuracy_matrix", "session_seconds", "kept_bytes", "draws"}
_CHANGES = [
    r"(?P<base_classes>\d+) base classes(?: (?P<base_list>\w{4}))?",
    r"(?P<base_shot>\d+)-shot base session",
    r"sessions from (?P<sessions_from>.+?)",
    r"(?P<way>\d[\d/]*)-way",
    r"(?P<shot>\d[\d/]*)-shot",
    r"(?P<shuffled>shuffled classes)",
]
_LABEL = (
    r"(?s)(?P<dataset>.*?)(?: \(altered copy (?P<altered>\w{6})\))?"
    + rf"(?: \((?!\)){''.join(f'(?:{each}(?:, )?)?' for each in _CHANGES)}\))?"
    + r"(?P<taught>\+taught)?(?P<validation> validation)?"
)


def recipe(values: Values) -> None:
    """Drop the keys that are gone from a stored recipe, and give added ones their old meaning."""
    runtime, data = values.get("runtime"), values.get("data")
    if isinstance(runtime, dict):
        runtime.pop("overlap_gradients", None)
    if isinstance(data, dict) and data.get("name") == "folder" and data.keys() >= FOLDER_KEYS:
        data.setdefault("split_rule", "shuffled")
        data.setdefault("class_depth", 1)
        data.setdefault("unlisted", "drop")


def is_shuffled(folder: Path) -> bool:
    """Whether this run split a folder of images as every run did before `data.split_rule`."""
    data = _recipe_section(folder, "data") if (folder / "recipe.yaml").exists() else {}
    return data.get("name") == "folder" and data.get("split_rule", "shuffled") == "shuffled"


def run_info(values: Values, folder: Path) -> Values:
    """Upgrade the values of a run.json that an earlier release may have written."""
    values.setdefault("trains", values["method"] != "frozen")
    if values.get("format") != 1:
        return values
    label, is_ours = values["dataset"], not values.get("imported")
    is_export = not is_ours and values["method"] != IMPORTED  # exports name their method
    setting = setting_from_label(label)
    # The name of a folder, or one that was given on import, may end as a label does.
    if not is_export and setting.validation and not _recipe_section(folder, "data").get("hold_out"):
        setting = Setting(dataset=label)
    if "on_images" not in values and values["method"] == "baseline":
        classifier = _recipe_section(folder, "incremental")
        values["on_images"] = classifier.get("name") if "exemplars" in classifier else None
    is_stated = values.get("pretraining_stated")
    is_stated = is_ours or is_export if is_stated is None else is_stated
    if not (values.get("pretrained") or is_stated):
        values["pretrained"] = None
    return values | {"setting": setting}


def read_result(path: Path, setting: Callable[[], Setting]) -> Result:
    """Read a result of any release. `setting` gives its run's."""
    found = _read_and_upgrade_result(path, setting)
    twin = twin_of(found, path, setting)
    return (
        found.model_copy(update={key: getattr(twin[1], key) for key in LATER_KEYS})
        if twin
        else found
    )


def twin_of(own: Result, path: Path, setting: Callable[[], Setting]) -> tuple[Path, Result] | None:
    """For a result that lacks LATER_KEYS, find a later `eval` of the same, which has them."""

    def outcome(result: Result) -> object:
        shots = result.draws and result.draws.fingerprint
        tested = result.base_only, result.hold_out, result.way, result.shot, shots
        return tested, result.classifier_code, result.accuracy, result.novel_accuracy

    if own.accuracy_matrix:
        return None
    for file in _results_with_matrix(path.parent, path.parent.stat().st_mtime_ns):
        with suppress(InputError):
            other = _read_and_upgrade_result(file, setting)
            if (
                outcome(other) == outcome(own)
                and own.incremental.items() <= other.incremental.items()
            ):
                return file, other
    return None


def details_file(path: Path, setting: Callable[[], Setting]) -> Path:
    """Name the file with the fullest class details of the result at `path`."""
    twin = twin_of(_read_and_upgrade_result(path, setting), path, setting)
    return (twin[0] if twin else path).with_suffix(".npz")


@lru_cache(16)
def _results_with_matrix(folder: Path, modified: int) -> list[Path]:
    """List such files once for all of a grid's cells. `modified` expires the cache."""
    files = []
    for file in sorted(folder.glob("*.json")):
        with suppress(OSError, ValueError, AttributeError):
            files += [file] if json.loads(file.read_bytes()).get("accuracy_matrix") else []
    return files


def _read_and_upgrade_result(path: Path, setting: Callable[[], Setting]) -> Result:
    def migrate(values: Values) -> Values:
        return _upgrade_format_1(values, path, setting()) if values.get("format") == 1 else values

    _mark_teen_shift(found := Result.read(path, migrate))
    return found


def _upgrade_format_1(values: Values, path: Path, setting: Setting) -> Values:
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


def setting_from_label(label: str) -> Setting:
    found = re.fullmatch(_LABEL, label)
    assert found  # every part of the pattern is optional
    values: dict[str, Any] = {key: text for key, text in found.groupdict().items() if text}
    flags = dict.fromkeys(values.keys() & {"shuffled", "taught", "validation"}, True)
    lists = {key: re.findall(r"\d+", values.get(key, "")) for key in ("way", "shot")}
    if variant := re.fullmatch(r"(\w+) \((.+)\)", values.get("dataset", "")):
        values |= {"dataset": variant[1], "details": [variant[2]]}
    setting = Setting.model_validate(values | flags | lists)
    return setting if setting.label() == label else Setting(dataset=label)


def exported_setting(label: str, arrays: Mapping[str, Any]) -> Setting:
    """Return the setting of a feature file that records none. Our exports once had only a label."""
    is_export = "data_fingerprint" in arrays and "setting" not in arrays
    return setting_from_label(label) if is_export else Setting(dataset=label)


def measured_setting(label: str, recorded: str) -> Setting:
    """Return the setting of a line of measured.csv, which may have only a label, or a new one."""
    with suppress(ValueError):
        if (setting := Setting.model_validate_json(recorded)).label() == label:
            return setting
    return setting_from_label(label)


def event(values: Values) -> Values:
    """Give an event the keys that it has gained. A phase had its stage only in its text."""
    if values["kind"] == "phase" and "stage" not in values:
        found = re.search(r", stage (\d+)", str(values.get("text")))
        return values | {"stage": int(found[1]) if found else 1}
    return {"images": ""} | values if values["kind"] == "preview" else values


def sweep(values: Any) -> Any:
    """Turn the cells that `eval` once added to a sweep, after its own, into its `scorings`."""
    if not isinstance(values, dict) or "format" not in values or "scorings" in values:
        return values
    words, cells = values["words"], values["cells"]
    is_suite = words[:1] == ["reproduce"] and "row" in cells[0]["values"]
    keys = [word for word in words[1:] if "=" in word and not word.endswith((".yaml", ".yml"))]
    typed = {"recipe": words[0], "overrides": keys} if words and not is_suite else {}
    own = [cell | typed for cell in cells if cell.get("added") is None]
    scorings: dict[str, Values] = {}
    for added in _by_command([cell for cell in cells if cell.get("added") is not None]):
        scoring = _scoring_from_cells(added, own)
        scorings.pop(key := repr([scoring["overrides"], scoring["protocol"]]), None)
        scorings[key] = scoring
    suite = {"kind": "suite", "source": words[1]} if is_suite else {}
    return values | suite | {"cells": own, "scorings": list(scorings.values())}


def _by_command(added: list[Values]) -> list[list[Values]]:
    """Group the cells that one `eval` added for one classifier. They stand together."""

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


def _scoring_from_cells(added: list[Values], own: list[Values]) -> Values:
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
    overrides, metrics = added[0]["added"], dict.fromkeys(added[0]["metrics"])
    return {
        "words": overrides,
        "overrides": overrides,
        "classifiers": classifiers,
        "protocol": protocol,
        "metric_codes": metrics,
    }


def _mark_teen_shift(result: Result) -> None:
    """Mark TEEN's former default shift of 0.1 on the data sets whose standard is 0.5."""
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
    """Work out what a result was tested on from its run's features, unless those are gone."""
    from fscil_tui.store.features import read_features  # h5py is slow to import

    try:
        features = read_features(folder / "features.h5", only_labels=True)
        features = features.for_validation(hold_out) if hold_out else features
        return features.tested(features.pools(way, shot))
    except (InputError, OSError):
        return None


def _as_scored(values: Values, path: Path) -> Tested:
    """Work out a result's sessions. Its `way` was only the first one's, and `shot` the largest."""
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
    """Parse a format 1 mark from its sentence."""
    if found := re.fullmatch(r"(?:fewer|more) epochs \((\d+) of (\d+)\)", text):
        return Mark(key="train.epochs", role=Role.BUDGET, value=found[1], standard=found[2])
    if found := re.fullmatch(r"(\w+(?:\.\w+)+)=(.*)", text, re.DOTALL):
        key, role = found[1], Role.PROTOCOL if found[1].startswith("data.") else Role.METHOD
        role = Role.BUDGET if re.fullmatch(BUDGET_KEYS, key) else role
        return Mark(
            key=key, role=Role.RUNTIME if key == "data.spare_images" else role, value=found[2]
        )
    patterns = {key: re.escape(form).replace(r"\{\}", "(.*)") for key, (_, form) in FACTS.items()}
    matches = ((key, re.fullmatch(pattern, text, re.DOTALL)) for key, pattern in patterns.items())
    return next(Mark.of_fact(key, *found.groups()) for key, found in matches if found)


def _recipe_section(folder: Path, section: str) -> Values:
    """Parse only this section, since the whole recipe is slow for a list of runs."""
    text = (folder / "recipe.yaml").read_bytes()
    found = re.search(rb"(?ms)^%b:.*?(?=^\w|\Z)" % section.encode(), text)
    return dict(_parse_recipe_yaml(found[0])[section] or {}) if found else {}


@lru_cache(64)
def _parse_recipe_yaml(text: bytes) -> Values:
    import yaml

    try:
        return dict(yaml.safe_load(text))
    except yaml.YAMLError:
        raise InputError("its recipe.yaml is damaged") from None
