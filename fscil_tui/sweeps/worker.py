"""A sweep's background processes: python -m fscil_tui.sweeps.worker ORDER_AS_JSON"""

import sys
import time
from functools import partial
from pathlib import Path

from fscil_tui.plugins.copies import load_pinned
from fscil_tui.runner.stopping import Signals, noting_signals
from fscil_tui.store.lifecycle import is_in_line, queue_lock
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Sweep
from fscil_tui.sweeps.following import POLL_SECONDS
from fscil_tui.sweeps.local import Order, Workers, take_turn


def work(order: Order, signals: Signals) -> None:
    """Carry out the sweep's queued runs on the order's devices."""
    load_pinned(order.plugins)
    store = Store(Path(order.store))
    sweep = Sweep.read(store.sweep_file(order.sweep))
    runs = list(map(store.run, sweep.run_names))
    if order.keeper is None:
        with queue_lock(store):
            pass  # by now the runs are in line in this process's name
        in_line, tell = list(filter(is_in_line, runs)), partial(print, flush=True)
        devices = take_turn(store, in_line, order.devices, signals, tell, wait=order.wait_turn)
        with Workers(store, sweep, runs, devices, order.per_gpu) as workers:
            while not signals and workers.keep_going():
                time.sleep(POLL_SECONDS)
    else:
        from fscil_tui.sweeps.lanes import Lanes

        lanes = Lanes(store, sweep, order.devices[0].name, order.per_gpu, order.most)
        lanes.carry(runs, lambda owner: owner == order.keeper, signals)


if __name__ == "__main__":
    with noting_signals() as received:
        work(Order.model_validate_json(sys.argv[1]), received)
