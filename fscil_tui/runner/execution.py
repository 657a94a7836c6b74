"""Taking a run from wherever it stands to its result."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from fscil_tui import plugins
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.data.images.originals import NOT_THE_ORIGINALS
from fscil_tui.errors import InputError, RunError, explained, whole_traceback
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.files import remove_scratch_files
from fscil_tui.plugins.copies import component_names, require_plugins
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.runner import reuse
from fscil_tui.runner.device_queue import candidates_for, take_device
from fscil_tui.runner.recorder import Listener, Recorder
from fscil_tui.runner.run_data import with_data
from fscil_tui.runner.stopping import Signals, Stopped, StopRequest, noting_signals
from fscil_tui.sessions.metrics import SessionMetrics
from fscil_tui.store import lifecycle
from fscil_tui.store.features import NoFeaturesError
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store

if TYPE_CHECKING:
    from fscil_tui.runner.base_session import BaseSession


# Scores a run in a subprocess while others train. Returns its sessions' metrics if they are new.
SubprocessScorer = Callable[[StopRequest], Generator[None, None, list[SessionMetrics]]]


def execute(store: Store, run: Run, listener: Listener = lambda event: None) -> None:
    """Carry out a run to its result. On a stop or a failure, record the cause and raise."""
    with noting_signals() as signals, closing(execution(store, run, signals, listener)) as steps:
        try:
            for _ in steps:
                pass
        except KeyboardInterrupt:
            raise Stopped from None


def execute_new(store: Store, run: Run, listener: Listener = lambda event: None) -> None:
    """Execute a new run, and remove it if it is refused before it has done any work."""
    try:
        execute(store, run, listener)
    except InputError as error:
        if run.features_file.exists():
            command = run.command("eval", "incremental.name=class_mean")
            raise InputError(f"{error}\n{run.name} keeps its features; try: {command}") from None
        if not run.checkpoint_file.exists():
            lifecycle.remove(store, run)
        raise


def execution(
    store: Store,
    run: Run,
    signals: Signals,
    listener: Listener = lambda event: None,
    *,
    device: str | None = None,
    score_aside: SubprocessScorer | None = None,
    when_scored: Callable[[StopRequest], object] = lambda stop: None,
    data: reuse.DataOutline | None = None,
) -> Generator[None, None, None]:
    """Carry out a run, yielding after each training step so that a process can drive several.

    With `data`, reusing another run's features reads no images.
    """
    stop = StopRequest(run, signals)
    with lifecycle.owning(run) as lock, closing(Recorder(run, listener, lock)) as recorder:
        try:
            remove_scratch_files(run.checkpoint_file, run.features_file, run.sessions_file)
            if reuse.may_take_model(run):
                _reuse_model(store, run, data, recorder, stop)
            needs_features = _needs_features(run)
            if needs_features or _needs_image_sessions(run):
                yield from _base_session(store, run, device, recorder, stop).steps(needs_features)
            yield from _score(run, recorder, stop, score_aside)
            when_scored(stop)
        except (Stopped, KeyboardInterrupt, GeneratorExit):
            recorder.end("stopped")
            raise
        except (InputError, RunError) as error:
            if isinstance(error, RunError) and error.__context__:  # such as torch's own error
                recorder.log(whole_traceback(error))
            recorder.end("failed", str(error))
            raise
        except OSError as error:
            resume = run.command("resume", *plugins.options())
            cause = f"{explained(error, run.path)}. Then: {resume}"
            recorder.end("failed", cause)
            raise RunError(cause) from error
        except Exception as error:
            cause = plugins.explained(error) or f"{type(error).__name__}: {error}"
            recorder.log(whole_traceback(error))
            recorder.end("failed", cause)
            raise RunError(f"{cause}\nThe traceback is in {run.log_file}") from error
        else:
            recorder.end("done")


def _needs_features(run: Run) -> bool:
    try:
        stored_features(run)
    except NoFeaturesError:
        if not run.info().has_own_data:
            raise
        return True
    return False


def _needs_image_sessions(run: Run) -> bool:
    if run.headline_number():
        return False
    return isinstance(evaluation_recipe(run, []).classifier, ImageClassifier)


def _recipe_of(run: Run) -> Recipe:
    require_plugins(run, component_names(stored_layer(run.recipe_file).values))
    return load_recipe(run.recipe_file)


def _reuse_model(
    store: Store, run: Run, data: reuse.DataOutline | None, recorder: Recorder, stop: StopRequest
) -> None:
    recipe = _recipe_of(run)
    if data is None:
        recipe, benchmark = with_data(store, run, recipe, recorder, stop)
        data = reuse.DataOutline.of(recipe.data, benchmark)
    if source := reuse.take_model(run, recipe, data):
        taken = "model and the features" if run.features_file.exists() else "model"
        recorder.phase("weights", f"taking the {taken} of {source.name}")


def _base_session(
    store: Store, run: Run, request: str | None, recorder: Recorder, stop: StopRequest
) -> "BaseSession":
    """Take a device, read the data and build the model."""
    info, recipe = run.info(), _recipe_of(run)
    recorder.phase("starting", "loading torch")
    candidates = candidates_for(store, run, request or info.device)
    name = take_device(store, run, candidates, recorder, stop)
    from fscil_tui.runner.base_session import BaseSession
    from fscil_tui.runner.provenance import start_log_line
    from fscil_tui.training import device
    from fscil_tui.training.model import DataFacts, Model

    recorder.log(start_log_line(run, name))
    recipe, benchmark = with_data(store, run, recipe, recorder, stop)
    if not benchmark.standard_shots:
        recorder.warn("these are not the standard shots; the result will be marked")
    if benchmark.altered:
        recorder.warn(NOT_THE_ORIGINALS)
    with device.explaining_exhaustion(name):
        model = Model(recipe, DataFacts.of(benchmark), device.set_up(name, recipe.runtime))
    return BaseSession(run, model, benchmark, recorder, stop)


def _score(
    run: Run, recorder: Recorder, stop: StopRequest, score_in_subprocess: SubprocessScorer | None
) -> Generator[None, None, None]:
    def on_session(session: int, metrics: SessionMetrics) -> None:
        recorder.emit("session", session=session, **vars(metrics))
        stop.check()

    is_scored = run.headline_number()  # it was resumed, or its sessions trained on images
    if not is_scored:
        stop.check()
        recorder.phase("sessions", "running the sessions")
    if score_in_subprocess:
        for session, metrics in enumerate((yield from score_in_subprocess(stop))):
            on_session(session, metrics)
    if is_scored:
        return
    # If the subprocess failed, scoring again here raises the error itself.
    number = run.headline_number() or evaluate(
        run, base_only=run.info().base_only, on_session=on_session
    )
    for warning in run.result(number).warnings:
        recorder.warn(warning)
