"""A taught run's folder. It stands alone, and nothing in it passes for its parent's benchmark."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fscil_tui.data.benchmark import fingerprint
from fscil_tui.data.validation import VALIDATION
from fscil_tui.data.wording import printable
from fscil_tui.evaluation.recipes import EvalRecipe
from fscil_tui.evaluation.results import Scores, keep_result
from fscil_tui.evaluation.setting import Sizes
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.awaited import Awaited
from fscil_tui.inference.learned import Learned
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.identity import content_digest, digest
from fscil_tui.store import lifecycle
from fscil_tui.store.features import FeatureSet, write_features
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.inputs import Inputs
from fscil_tui.store.records import Parent, RunInfo
from fscil_tui.store.run import Run

TAUGHT = "+taught"  # ends the data set's name, which gives such runs a table of their own


@dataclass(frozen=True)
class Taught:
    folder: Path
    features: FeatureSet  # whose last rows are those of the files below
    shot_files: list[Path]
    test_files: list[Path]
    scores: Scores
    warnings: list[str]  # about the new images

    def source(self) -> str:
        return printable(os.path.abspath(self.folder))


def keep_taught(
    name: str, learned: Learned, inputs: Inputs, awaited: Awaited | None, taught: Taught
) -> Run:
    parent, info, features = learned.run, _info(learned, taught), taught.features
    recipe = yaml_text.dump(learned.recipe_layer().values)
    accuracy = [each for each in taught.scores.accuracies["accuracy"] if each is not None]
    paths = ImagePaths.of_run(parent).extended(
        dict(zip(features.train_ids[::-1].tolist(), taught.shot_files[::-1], strict=False)),
        dict(zip(features.test_ids[::-1].tolist(), taught.test_files[::-1], strict=False)),
    )
    with lifecycle.creating_finished(learned.store, info, recipe, name, accuracy) as run:
        run.write_provenance(_provenance(learned, inputs, taught))
        if parent.checkpoint_file.exists():
            shutil.copyfile(parent.checkpoint_file, run.checkpoint_file)
        if parent.plugins_folder.exists():
            shutil.copytree(parent.plugins_folder, run.plugins_folder, symlinks=True)
        if awaited:
            awaited.write(run.awaited_file)
        paths.keep(run)
        write_features(run.features_file, features)
        keep_result(run, info, EvalRecipe(learned.recipe), taught.scores)
    return run


def _info(learned: Learned, taught: Taught) -> RunInfo:
    earlier = learned.info
    dataset = earlier.dataset.removesuffix(VALIDATION)
    validation = earlier.dataset.removeprefix(dataset)
    changes = {
        "created": time.time(),
        "ordinal": len(learned.store.names()),
        "source": f"{learned.run.name}@{learned.number}, taught {taught.source()}",
        "overrides": [],
        "dataset": f"{dataset}{'' if earlier.parent else TAUGHT}{validation}",
        "published_as": None,
        "base_only": False,
        "wait_turn": False,
        "planned": None,
        "parent": Parent(run=learned.run.name, result=learned.number, created=earlier.created),
    }
    return earlier.model_copy(update=changes)


def _provenance(learned: Learned, inputs: Inputs, taught: Taught) -> dict[str, Any]:
    earlier, features = learned.run.provenance(), taught.features
    identity = identity_of(learned.run, learned.info)
    images = digest(
        [
            identity.images,
            features.class_names,
            fingerprint(features.train_labels, features.test_labels),
            list(map(content_digest, [*taught.shot_files, *taught.test_files])),
        ]
    )[:16]
    shots = fingerprint(features.train_ids, features.train_sessions)
    sizes = Sizes.of(features.train_labels, features.train_sessions, features.test_labels)
    lesson = {
        "parent": learned.run.name,
        "result": learned.number,
        "folder": taught.source(),
        "classes": features.class_names[len(learned.class_names) :],
        "shots": len(taught.shot_files),
        "test_images": len(taught.test_files),
    }
    return earlier | {
        "fingerprints": earlier.get("fingerprints", {}) | {"taught": images},
        "identity": identity.model_copy(update={"images": images, "shots": shots}).model_dump(),
        "sizes": sizes._asdict(),
        "inputs": inputs.model_dump(),
        "data_warnings": list(dict.fromkeys([*learned.run.data_warnings(), *taught.warnings])),
        "lessons": [*earlier.get("lessons", []), lesson],
    }


def teaching_json(run: Run) -> dict[str, Any]:
    """What `teach` adds to the keys of a result."""
    lesson = run.provenance()["lessons"][-1]
    return {"parent": f"{lesson['parent']}@{lesson['result']}", "new_classes": lesson["classes"]}
