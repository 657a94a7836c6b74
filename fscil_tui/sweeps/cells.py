"""Giving each cell its result, from the features of its runs."""

from fscil_tui.evaluation.cells import score_missing
from fscil_tui.runner.stopping import StopRequest
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import Sweep


def score_cells(sweep: Sweep, run: Run, stop: StopRequest) -> list[str]:
    """Score the run's missing results for the sweep, and return the failures."""
    scored = score_missing([run], sweep.cells, on_step=lambda *progress: stop.check())
    return [f"{run.name}: {failure}" for _, failure in scored if failure]
