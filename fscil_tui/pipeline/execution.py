"""Taking a run from wherever it stands to its result."""

import traceback
from contextlib import closing
from pathlib import Path

from fscil_tui.data.folders import DataFolders
from fscil_tui.errors import InputError, RunError
from fscil_tui.pipeline.evaluation import evaluate
from fscil_tui.pipeline.recorder import Listener, Recorder
from fscil_tui.pipeline.stopping import Stopped, StopRequest
from fscil_tui.pipeline.turns import take_device
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.report.metrics import SessionMetrics
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store


def execute(store: Store, run: Run, listener: Listener = lambda event: None) -> None:
    """Returns once the run is done. Otherwise records why not, and raises."""
    stop = StopRequest(run)
    with run.claimed(), stop.on_signals(), closing(Recorder(run, listener)) as recorder:
        try:
            if not run.features_file.exists():
                _make_features(store, run, recorder, stop)
            _score(run, recorder)
        except (Stopped, KeyboardInterrupt):
            recorder.emit("end", state="stopped", message="")
            raise Stopped from None
        except (InputError, RunError) as error:
            recorder.emit("end", state="failed", message=str(error))
            raise
        except Exception as error:
            recorder.log(traceback.format_exc())
            cause = f"{type(error).__name__}: {error}"
            recorder.emit("end", state="failed", message=cause)
            raise RunError(f"{cause} (the traceback is in {run.log_file})") from error
        else:
            recorder.emit("end", state="done", message="")
        finally:
            run.stop_file.unlink(missing_ok=True)


def _make_features(store: Store, run: Run, recorder: Recorder, stop: StopRequest) -> None:
    recorder.phase("starting", "loading torch")
    from fscil_tui.pipeline.base_session import BaseSession
    from fscil_tui.training import device
    from fscil_tui.training.model import Model

    info, recipe = run.info(), load_recipe(run.recipe_file)
    name = take_device(store, run, device.candidate_devices(info.device), recorder, stop)

    def on_progress(file: str, received: int, total: int | None) -> None:
        stop.check()
        recorder.emit("progress", text=file, done=received, total=total, seconds_left=None)

    recorder.phase("data", f"reading {recipe.data.name}")
    user_folder = Path(info.data_folder) if info.data_folder else None
    benchmark = recipe.data.load(DataFolders(store.data_folder, user_folder, on_progress))
    if not benchmark.standard_shots:
        recorder.warn("these are not the standard shots; the result will be marked")
    model = Model(recipe, benchmark, device.set_up(name, recipe.runtime))
    BaseSession(run, model, benchmark, recorder, stop).complete()


def _score(run: Run, recorder: Recorder) -> None:
    def on_session(session: int, metrics: SessionMetrics) -> None:
        recorder.emit("session", session=session, **vars(metrics))

    if any(not result.overrides for result in run.results().values()):
        return  # a resumed run that already has its own result
    recorder.phase("sessions", "running the sessions")
    number = evaluate(run, base_only=run.info().base_only, on_session=on_session)
    for warning in run.result(number).warnings:
        recorder.warn(warning)
