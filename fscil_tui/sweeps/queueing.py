"""A sweep's runs wait in their own status files, each in the name of whoever will start it."""

from collections.abc import Callable

from fscil_tui.errors import InputError
from fscil_tui.runner.device_queue import IN_LINE, queue_lock
from fscil_tui.runner.launching import create_run, prepare_resume
from fscil_tui.store import liveness
from fscil_tui.store.records import LIVE, Owner
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.sweeps.planning import Plan, record_sweep


def enlist(store: Store, plan: Plan) -> list[Run]:
    """Put in line each run that is neither done nor going. Returns those."""
    waiting, me = [], liveness.owner_of()
    with queue_lock(store):
        record_sweep(store, plan.sweep)
        for name, launch in plan.launches.items():
            run = store.run(name)
            if not run.path.exists():
                create_run(store, launch)
            elif run.status().state in (*LIVE, "done"):
                continue
            else:
                try:
                    prepare_resume(store, run, None, launch.data_folder, wait_turn=False)
                except InputError:
                    continue  # it is damaged, and the table will say so
            put_in_line(run, me)
            waiting.append(run)
    return waiting


def put_in_line(run: Run, owner: Owner) -> None:
    status = run.status()
    status.state, status.phase, status.owner = "queued", IN_LINE, owner
    status.message, status.seconds_left = "", None
    status.write(run.status_file)


def is_in_line(run: Run, is_mine: Callable[[Owner], bool]) -> bool:
    status = run.status()
    waits = (status.state, status.phase) == ("queued", IN_LINE)
    return waits and status.owner is not None and is_mine(status.owner)


def take(store: Store, run: Run, is_mine: Callable[[Owner], bool]) -> bool:
    """Of several workers, one gets the run."""
    with queue_lock(store):
        if not is_in_line(run, is_mine):
            return False
        status = run.status()
        status.phase, status.owner = "starting", liveness.owner_of()
        status.write(run.status_file, durable=False)
        return True
