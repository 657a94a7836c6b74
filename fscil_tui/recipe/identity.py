"""When two runs are the same experiment. Sweeps, pooling, pairing and marks all ask here.

Settings count by their resolved values, with defaults left out, so that a key which a later version
adds splits nothing. Images, shots and weights count by their content, and components that are not
built in by their source. The seed, `runtime.*`, `description` and where a file lies do not count.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from fscil_tui.classifiers import CLASSIFIERS, Classifier
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.components import Component
from fscil_tui.plugins import REGISTRIES
from fscil_tui.plugins.sources import source_digest
from fscil_tui.recipe.layers import Tree, flatten
from fscil_tui.recipe.reference_weights import checkpoint_path
from fscil_tui.recipe.schema import Recipe

T = TypeVar("T")

TRAINING_COMPONENTS = ("data", "backbone", "method")
REVISION = "method.revision"  # among an identity's settings, though no recipe has this key
BY_FILES = "files "  # starts a fingerprint of weights that was taken from their files


class Identity(BaseModel):
    """All that decides a run's features, except the seed. A blank fingerprint is unknown."""

    model_config = ConfigDict(frozen=True)

    settings: dict[str, JsonValue] = {}  # by dotted key
    files: dict[str, str] = {}  # the digest of what each key's file or folder held
    code: dict[str, list[str]] = {}  # by section: the digest of each source that has trained it
    images: str = ""
    shots: str = ""
    weights: str = ""  # as loaded, so it is unknown until the run starts
    features: str = ""  # only for an import without ids, whose images nothing else can name

    @classmethod
    def of(
        cls, recipe: Recipe, fingerprints: Mapping[str, str], weights: str | None = None
    ) -> Self:
        """Build the identity of a recipe on the benchmark that has these `fingerprints`."""
        return cls(
            settings=training_settings(recipe),
            files={key: content_digest(path) for key, path in weight_paths(recipe).items()},
            code={section: [each] for section, each in training_code(recipe).items()},
            images=fingerprints["data"] + fingerprints.get("left_out", ""),
            shots=fingerprints["shots"],
            weights=weights or "",
        )

    @property
    def key(self) -> str:
        """A digest of all that is known before the run starts."""
        return digest([self.settings, self.files, self.code, self.images, self.shots])[:16]

    @property
    def known_weights(self) -> str:
        """The weights' fingerprint, or blank if it was taken from Transformers' tensors."""
        is_of_tensors = not self.weights.startswith(BY_FILES)  # these vary by seed and version
        is_transformers = self.settings.get("backbone.name") == "transformers"
        return "" if is_transformers and is_of_tensors else self.weights

    def continued_by(self, recipe: Recipe) -> Self:
        """Return the identity after a resume, which adds any plug-in code edited meanwhile."""
        code = {
            section: list(dict.fromkeys([*self.code.get(section, []), each]))
            for section, each in training_code(recipe).items()
        }
        return self.model_copy(update={"code": code})

    def has_images_of(self, other: "Identity") -> bool:
        """Whether equal ids mean equal images. An import's own ids are taken at their word."""
        if self.features or other.features:
            return self.features == other.features
        return self.images == other.images or "" in (self.images, other.images)


@dataclass(frozen=True)
class Experiment:
    """What gave a result: a training, a classifier, and a way to evaluate."""

    training: Identity
    classifier: str  # from `classifier_key`
    classifier_code: str | None
    evaluation: tuple[object, ...]

    @property
    def design(self) -> str:
        """A digest that is the same for experiments whose recipes look alike."""
        training = self.training
        return digest([training.settings, sorted(training.files), self.classifier, self.evaluation])

    def other_inputs(self, other: "Experiment") -> list[str]:
        """Name the inputs in which two experiments of one design differ."""
        ours, theirs = self.training, other.training
        recorded = {
            (bool(each.training.code), bool(each.classifier_code)) for each in (self, other)
        }
        code = "code" if len(recorded) == 1 else "code, or no record of it"
        differs = {
            "images": ours.images != theirs.images,
            "shots": ours.images == theirs.images and ours.shots != theirs.shots,
            "weights": (ours.files, ours.known_weights) != (theirs.files, theirs.known_weights),
            code: (ours.code, self.classifier_code) != (theirs.code, other.classifier_code),
        }
        return [name for name in differs if differs[name]]


def families(items: Iterable[T], experiment: Callable[[T], Experiment]) -> list[list[T]]:
    """Group the items whose experiments differ in the seed alone.

    A run that did not record its loaded weights joins the others, as long as those agree.
    """
    alike: dict[object, list[T]] = defaultdict(list)
    for item in items:
        each = experiment(item)
        alike[each.training.key, each.classifier, each.classifier_code, each.evaluation].append(
            item
        )
    groups = []
    for members in alike.values():
        by_weights: dict[str, list[T]] = defaultdict(list)
        for item in members:
            by_weights[experiment(item).training.known_weights].append(item)
        groups += list(by_weights.values()) if len(set(by_weights) - {""}) > 1 else [members]
    return groups


def training_settings(recipe: Recipe) -> Tree:
    """Return the settings that decide the features, without defaults and file paths."""
    left_out = {"description", "seed", "checkpoint", "incremental", "runtime"}
    settings = flatten(recipe.model_dump(mode="json", exclude=left_out, exclude_defaults=True))
    for section in TRAINING_COMPONENTS:
        component: Component = getattr(recipe, section)
        settings[f"{section}.name"] = component.name
        for key in (section, *(f"{section}.{key}" for key in component.paths())):
            settings.pop(key, None)
    for key in recipe.data.fingerprinted_keys:
        settings.pop(f"data.{key}", None)
    if revision := recipe.method.revision(recipe.transform):
        settings[REVISION] = revision
    return settings


def training_code(recipe: Recipe) -> dict[str, str]:
    """Return the source digest of each plug-in that takes part in training, by section."""
    components: dict[str, Component] = {name: getattr(recipe, name) for name in TRAINING_COMPONENTS}
    return {
        section: source_digest(type(each))
        for section, each in components.items()
        if not REGISTRIES[section].is_built_in(each.name)
    }


def weight_paths(recipe: Recipe) -> dict[str, Path]:
    """Return the files that the model is read from, by key."""
    paths = {f"method.{key}": path for key, path in recipe.method.paths().items()}
    if checkpoint := checkpoint_path(recipe):
        return paths | {"checkpoint": checkpoint}
    return paths | {f"backbone.{key}": path for key, path in recipe.backbone.paths().items()}


def classifier_key(settings: Mapping[str, JsonValue]) -> str:
    """Return a classifier's non-default settings as JSON, without loading any plug-in."""
    defaults = _classifier_defaults(str(settings.get("name")))
    changed = {k: v for k, v in flatten(settings).items() if k not in defaults or defaults[k] != v}
    return json.dumps(changed, sort_keys=True)


def classifier_code(classifier: Classifier) -> str | None:
    """Return a digest of a plug-in classifier's source and files, or None for a built-in one."""
    if CLASSIFIERS.is_built_in(classifier.name):
        return None
    files = list(map(content_digest, classifier.paths().values()))
    return code_digest(source_digest(type(classifier)), files)


def code_digest(source: str, files: list[str]) -> str:
    return digest([source, files])[:16]


def sessions_on_images(classifier: Classifier) -> list[str | None]:
    """Identify a classifier that trains on images, since a finished run cannot be given one."""
    if not isinstance(classifier, ImageClassifier):
        return []
    return [classifier_key(classifier.model_dump()), classifier_code(classifier)]


def sweep_run_stem(recipe: Recipe, identity: Identity) -> str:
    """Return the name of a sweep's new run, up to the -s and the seed that end it.

    Unlike the identity, it covers `runtime.*`, so that a sweep can vary those keys.
    """
    runtime = recipe.runtime.model_dump(exclude_defaults=True)
    hashed = [identity.key, runtime, sessions_on_images(recipe.incremental)]
    return f"{recipe.data.name}-{recipe.method.name}-{digest(hashed)[:10]}"


def files_fingerprint(files: list[Path]) -> str:
    """Return the fingerprint of a backbone's weight files, or "" if there are none."""
    return BY_FILES + digest(list(map(content_digest, files)))[:16] if files else ""


def content_digest(path: Path) -> str:
    """Digest a file or a folder's files. A plug-in may name one that is absent and optional."""
    return digest(_file_digests(path))[:16] if path.exists() else "absent"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@cache
def _classifier_defaults(name: str) -> Tree:
    kind = CLASSIFIERS.load(name) if CLASSIFIERS.is_built_in(name) else Classifier
    fields = {key: field for key, field in kind.model_fields.items() if not field.is_required()}
    defaults = {key: field.get_default(call_default_factory=True) for key, field in fields.items()}
    return flatten(
        {k: v.model_dump() if isinstance(v, BaseModel) else v for k, v in defaults.items()}
    )


def _file_digests(path: Path) -> list[str]:
    files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    return [_file_digest(file, file.stat().st_ctime_ns, file.stat().st_mtime_ns) for file in files]


@cache
def _file_digest(path: Path, changed: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
