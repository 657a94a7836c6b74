"""Scoring a pack's results again, from its weights or from its features.

A check that fails is a failure, and one that cannot be made here never passes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from fscil_tui import plugins
from fscil_tui.classifiers.adapting import Adapting
from fscil_tui.classifiers.class_mean import ClassMean
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.evaluation import Evaluation
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.recipes import EvalRecipe, recipe_with
from fscil_tui.evaluation.results import result_of
from fscil_tui.evaluation.scoring import score
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.inference.learners import learner_builder
from fscil_tui.pausing import finish
from fscil_tui.plugins.copies import component_names, copies_in
from fscil_tui.plugins.files import PluginFile
from fscil_tui.recipe.identity import classifier_code
from fscil_tui.recipe.reference_weights import without_reference_images
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.sharing import claims
from fscil_tui.sharing.names import false_names, false_row_names
from fscil_tui.sharing.tolerance import NearTies, numbers_of, tie_widths
from fscil_tui.sharing.unpacking import opened
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store

Basis = Literal["weights", "features"]

# How far another machine's rounding moves a score, as a share of an image's range of scores.
SCORE_ROUNDING = {"features": 1e-5, "fp32": 1e-4, "bf16": 2e-3, "fp16": 2e-3, "trained": 2e-3}
# As a share of the length of an image's features.
FEATURE_ROUNDING = {"fp32": 0.01, "bf16": 0.1, "fp16": 0.1}
MOST_AMPLIFIED = 1.0  # points by which sessions that train may amplify that rounding
EXACT = 1e-6
HOW_TO_RUN = "Name its file with --plugin, or, if you trust the pack's copies, add --run-plugins"


@dataclass(frozen=True)
class Verdict:
    """A result as its pack claims it, and as it was found."""

    name: str
    claimed: Result
    found: Result | None = None
    basis: Basis | None = None
    difference: float | None = None  # the largest among all claimed numbers, in points
    faults: list[str] = field(default_factory=list)  # what is not as claimed
    cause: str = ""  # why it cannot be checked here

    @property
    def agrees(self) -> bool | None:
        """Tell whether the claim held, or return None if it could not be checked."""
        return False if self.faults else None if self.cause else True


@dataclass(frozen=True)
class _ScoringInputs:
    features: FeatureSet
    info: RunInfo  # as its recipe gives it
    precision: str  # of the extraction, or "features" if there was none
    faults: list[str]


@dataclass(frozen=True)
class Verifier:
    """Verifies packs, with the options of `fscil verify`. Without a `basis`, weights come first."""

    store: Store
    data: Path | None
    device: str
    basis: Basis | None
    tolerance: float | None
    named_plugins: Sequence[Path]
    runs_plugins: bool  # also the pack's own copies
    tell: Callable[[str], None]
    on_progress: Callable[[int, int], None]

    def verdicts(self, path: Path) -> list[Verdict]:
        """Verify each result in a pack. The store gains nothing but any prepared images."""
        named = [PluginFile.read(each.expanduser().resolve()) for each in self.named_plugins]
        named += [each.file for each in plugins.loaded()]
        with opened(self.store, path) as (packed, manifest):
            runs = map(packed.run, manifest.runs)
            verdicts = [each for run in runs for each in self._verify_run(run, named)]
            misnamed = false_row_names(packed, manifest.sweeps)
        verdicts = [replace(v, faults=[*v.faults, *misnamed.get(v.name, [])]) for v in verdicts]
        if not verdicts:
            raise InputError(f"{path} holds no result to verify")
        return verdicts

    def _verify_run(self, run: Run, files: list[PluginFile]) -> Iterator[Verdict]:
        if self.runs_plugins:
            copies = copies_in(folder := run.plugins_folder)
            files = [*(PluginFile.read(each.path_in(folder)) for each in copies), *files]
        code = [each[-1] for each in identity_of(run, run.info()).code.values()]
        files, start = sorted(files, key=lambda file: file.digest not in code), None
        for number, claimed in run.results().items():
            verdict = Verdict(f"{run.name}@{number}", claimed)
            try:
                if start is None:
                    _load_plugins(files)
                    start = self._scoring_inputs(run)
                verdict = replace(verdict, faults=start.faults)
                yield self._checked(run, number, verdict, start, _recipe_for(run, claimed, files))
            except RunError as error:
                yield replace(verdict, faults=[*verdict.faults, str(error)])
            except InputError as error:
                yield replace(verdict, cause=str(error))

    def _scoring_inputs(self, run: Run) -> _ScoringInputs:
        is_outline, info = run.has_only_outline, run.info()
        stored = stored_features(run, only_labels=is_outline)
        if self.basis == "features" or not (info.has_own_data or self.basis):
            if is_outline:
                raise InputError("it was packed without its features, so it needs --from weights")
            info = claims.derived_info(run, None)
            return _ScoringInputs(stored, info, "features", list(claims.false_facts(run, info)))
        from fscil_tui.inference.original_data import check_unchanged, find_data

        names = component_names(stored_layer(run.recipe_file).values)
        try:
            if info.parent:
                raise InputError("it was taught from images that are not in the pack")
            _require_plugins({key: name for key, name in names.items() if key != "incremental"})
            check_unchanged(run, benchmark := find_data(self.store, run, self.data))
        except InputError as error:
            hint = "" if is_outline else ". With --from features, its weights go unchecked"
            raise InputError(f"{error}{hint}") from None
        from fscil_tui.inference.loading import OtherFeaturesError, cached_precision, load_model
        from fscil_tui.runner.extraction import extraction

        try:
            model = load_model(self.store, run, ClassMean(name="class_mean"), self.device)
        except OtherFeaturesError:
            raise RunError("its weights do not give its features") from None
        if (precision := cached_precision(run)) != model.hardware.precision:
            raise InputError(f"it was made in {precision}, which this machine does not have")
        benchmark = without_reference_images(model.recipe, benchmark)
        features = finish(extraction(model, benchmark, self.on_progress, to_keep=True))
        info = claims.derived_info(run, benchmark)
        expected = features.outline() if is_outline else features
        faults = claims.other_features(stored, expected, FEATURE_ROUNDING[precision])
        return _ScoringInputs(features, info, precision, [*faults, *claims.false_facts(run, info)])

    def _checked(
        self, run: Run, number: int, verdict: Verdict, start: _ScoringInputs, recipe: EvalRecipe
    ) -> Verdict:
        """Score result `number` again, and return the verdict on its claims."""
        claimed, classifier = verdict.claimed, recipe.classifier
        on_images = isinstance(classifier, ImageClassifier)
        if on_images and self.basis == "features":
            raise InputError(f"{classifier.name} trains on images, so it needs the weights")
        for name in claimed.metrics:
            _require_plugins({"metric": name})
        trains = on_images or isinstance(classifier, Adapting)
        widths = partial(tie_widths, SCORE_ROUNDING["trained" if trains else start.precision])

        def scored(*, with_ties: bool) -> Evaluation:
            inputs = EvalInputs.of(start.features, EvalOptions.of(claimed))
            build = learner_builder(self.store, run, self.device, self.data, self.tell)
            learner = build(inputs, classifier)
            learner.compute_as(claimed)
            base_only = start.info.stopped_after_base(claimed)
            observe = widths if with_ties else None
            return score(inputs, learner, base_only=base_only, observe=observe)

        evaluation = scored(with_ties=trains)  # counting them forgoes the fast path
        found = result_of(evaluation, recipe, start.info, identity_of(run, start.info))
        theirs, ours = numbers_of(claimed), numbers_of(found)
        off = {place: abs(value - ours.get(place, value + 100)) for place, value in theirs.items()}
        difference = max(off.values()) if claimed.classes == found.classes else 100.0
        faults, cause = [*start.faults, *claims.false_claims(claimed, found)], ""
        faults += false_names(run, claimed)
        if self.tolerance is not None or difference <= EXACT:
            is_near = difference <= (self.tolerance or 0) + EXACT
        else:
            ties = NearTies((evaluation if trains else scored(with_ties=True)).observed)
            is_near = all(off[place] <= ties.allowed(place, theirs[place]) + EXACT for place in off)
            is_near &= claimed.classes == found.classes
        details = ClassDetails.read(run.details_file(number))
        draws = claimed.protocol.draws
        if is_near and not claims.has_details_of(details, evaluation.details, draws, difference):
            faults.append("its confusion matrix or its wrong images are not those that it gives")
        elif not is_near and claimed.classifier_code not in (None, found.classifier_code):
            cause = f"it was scored with another version of {classifier.name}. {HOW_TO_RUN}"
        elif not is_near and trains and difference <= MOST_AMPLIFIED and self.tolerance is None:
            cause = "its sessions train, which may have amplified another machine's rounding"
        elif not is_near:
            faults.append(f"its accuracies are off by up to {difference:.2f}")
        basis: Basis = "features" if start.precision == "features" and not on_images else "weights"
        return Verdict(verdict.name, claimed, found, basis, difference, faults, cause)


def _load_plugins(files: Sequence[PluginFile]) -> None:
    """Load only these plug-in files. Of two versions of a component, the earlier file's wins."""
    plugins.unload_all()
    for file in files:
        with suppress(plugins.NameTakenError):
            plugins.load_file(file)


def _require_plugins(names: dict[str, str]) -> None:
    for section, name in names.items():
        if name not in plugins.known_names(section):
            raise InputError(f"{section}.name={name} comes from a plug-in. {HOW_TO_RUN}")


def _recipe_for(run: Run, claimed: Result, files: list[PluginFile]) -> EvalRecipe:
    """Return a result's recipe, with the classifier version that scored it if a file has that."""
    for first in files if claimed.classifier_code else []:
        _load_plugins([first, *files])
        with suppress(InputError):
            recipe = recipe_with(run, claimed.incremental)
            if classifier_code(recipe.classifier) == claimed.classifier_code:
                return recipe
    _require_plugins({"incremental": str(claimed.incremental.get("name"))})
    return recipe_with(run, claimed.incremental)
