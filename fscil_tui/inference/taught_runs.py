"""Writing a taught run. It needs nothing of its parent, and is ranked apart from the benchmark."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fscil_tui.data.benchmark import fingerprint
from fscil_tui.evaluation.evaluation import Evaluation
from fscil_tui.evaluation.recipes import EvalRecipe
from fscil_tui.evaluation.results import keep_result
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.new_classes import BenchmarkOrder
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.identity import content_digest, digest
from fscil_tui.recipe.stored import stored_layer, with_classifier
from fscil_tui.store import lifecycle
from fscil_tui.store.features import FeatureSet, write_features
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.provenance import Inputs, Provenance, TaughtSession
from fscil_tui.store.records import Parent, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.wording import printable


@dataclass(frozen=True)
class Taught:
    """A session that is scored, and not stored yet."""

    folder: Path
    features: FeatureSet  # the parent's, with those of the new images
    shots: dict[int, Path]  # the new files by id, as in `tests`
    tests: dict[int, Path]
    evaluation: Evaluation
    warnings: list[str]  # about the new images

    def source(self) -> str:
        return printable(os.path.abspath(self.folder))


def keep_taught(
    name: str, stored: StoredResult, inputs: Inputs, order: BenchmarkOrder | None, taught: Taught
) -> Run:
    """Store the outcome of `teach` as a new, finished run with its parent's model."""
    parent, info, features = stored.run, _taught_run_info(stored, taught), taught.features
    layer = with_classifier(stored_layer(parent.recipe_file), stored.result.incremental)
    with lifecycle.creating_finished(stored.store, info, yaml_text.dump(layer.values), name) as run:
        _provenance(stored, inputs, taught).write(run.provenance_file)
        for file in filter(Path.exists, (parent.checkpoint_file, parent.probe_file)):
            shutil.copyfile(file, run.path / file.name)
        if parent.plugins_folder.exists():
            shutil.copytree(parent.plugins_folder, run.plugins_folder, symlinks=True)
        if order:
            order.write(run.awaited_file)
        ImagePaths.of_run(parent).extended(taught.shots, taught.tests).keep(run)
        write_features(run.features_file, features)
        keep_result(run, info, EvalRecipe(stored.recipe), taught.evaluation)
    return stored.store.run(name)


def _taught_run_info(stored: StoredResult, taught: Taught) -> RunInfo:
    earlier = stored.info
    changes = {
        "created": time.time(),
        "ordinal": len(stored.store.names()),
        "source": f"{stored.run.name}@{stored.number}, taught {taught.source()}",
        "overrides": [],
        "setting": earlier.setting.replace(taught=True),
        "published_as": None,
        "base_only": False,
        "wait_turn": False,
        "planned": None,
        "model_from": None,
        "parent": Parent(run=stored.run.name, result=stored.number, created=earlier.created),
    }
    return earlier.model_copy(update=changes)


def _provenance(stored: StoredResult, inputs: Inputs, taught: Taught) -> Provenance:
    record, features = stored.run.provenance(), taught.features
    identity = identity_of(stored.run, stored.info)
    labels = fingerprint(features.train_labels, features.test_labels)
    files = list(map(content_digest, [*taught.shots.values(), *taught.tests.values()]))
    images = digest([identity.images, features.class_names, labels, files])[:16]
    shots = fingerprint(features.train_ids, features.train_sessions)
    record.fingerprints["taught"], record.inputs = images, inputs
    record.identity = identity.model_copy(update={"images": images, "shots": shots}).model_dump()
    record.add_warnings(taught.warnings)
    lesson = TaughtSession(
        parent=stored.run.name,
        result=stored.number,
        folder=taught.source(),
        classes=features.class_names[len(stored.class_names) :],
        shots=len(taught.shots),
        test_images=len(taught.tests),
    )
    record.lessons.append(lesson)
    return record


def teaching_json(run: Run) -> dict[str, Any]:
    """Return the keys that `teach` adds to a result's JSON."""
    lesson = run.provenance().lessons[-1]
    return {"parent": f"{lesson.parent}@{lesson.result}", "new_classes": lesson.classes}
