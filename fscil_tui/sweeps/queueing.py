"""Queueing a sweep's runs. The queue is their status files, which name who will start them."""

from collections.abc import Sequence
from contextlib import suppress

from fscil_tui.errors import InputError
from fscil_tui.evaluation.questions import record_sweep
from fscil_tui.gpus import Device
from fscil_tui.runner.launching import create_run, prepare_resume
from fscil_tui.store import liveness
from fscil_tui.store.lifecycle import put_in_line, queue_lock, record_setting, record_source
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.sweeps.planning import Plan
from fscil_tui.wording import counted, first_few


def enlist(store: Store, plan: Plan, devices: Sequence[Device] = ()) -> list[Run]:
    """Record the sweep, and queue and return each run that is neither done nor live."""
    waiting, me = [], liveness.owner_of()
    with queue_lock(store):
        record_sweep(store, plan.sweep)
        for name, planned in plan.runs.items():
            run, launch = store.run(name), planned.launch
            if not run.path.exists():
                create_run(store, launch)
            elif run.status().state in (*LIVE, "done"):
                continue
            else:
                try:
                    prepare_resume(store, run, None, launch.images_folder(), wait_turn=False)
                except InputError:
                    continue  # it is damaged, and the table will say so
            with suppress(InputError):  # without its source, it trains
                record_source(run, store.run(planned.source.run) if planned.source else None)
            put_in_line(run, me, [each.key for each in devices])
            waiting.append(run)
        for name, planned in plan.runs.items():
            if altered := planned.data.setting.altered:
                with suppress(InputError):
                    record_setting(
                        store.run(name), planned.recipe.setting().replace(altered=altered)
                    )
    return waiting


def opening_words(store: Store, plan: Plan, waiting: list[Run]) -> list[str]:
    """Describe how many models the sweep has, how many it makes, and what it reuses."""
    sources = [plan.runs[run.name].source for run in waiting]
    cells = counted(len(plan.sweep.cells), "cell")
    trains = any(run.recipe.trains for run in plan.runs.values())
    models = counted(len({r.model for r in plan.runs.values()}), "training" if trains else "model")
    lines = [f"sweep {plan.sweep.name}: {cells}, {models}, {sources.count(None)} to do"]
    if done := [name for name in plan.runs if store.run(name).status().state == "done"]:
        lines.append(f"reusing {counted(len(done), 'finished run')}: {first_few(done)}")
    stored = [each for each in sources if each and store.run(each.run).has_features]
    for with_features, what in ((True, "the model and the features"), (False, "the model")):
        if own := [each.run for each in stored if each.with_features == with_features]:
            names = first_few(list(dict.fromkeys(own)))
            lines.append(f"reusing {what} of {names}, for {counted(len(own), 'more run')}")
    if later := len(sources) - sources.count(None) - len(stored):
        lines.append(f"{counted(later, 'more run')} will copy from those, and train no base model")
    return lines
