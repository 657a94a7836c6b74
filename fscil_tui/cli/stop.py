import time

from fscil_tui.cli import common

WAIT_SECONDS = 120


def stop(
    reference: common.RunArgument, store_path: common.StoreOption = common.DEFAULT_STORE
) -> None:
    """Stop a run at a checkpoint."""
    from fscil_tui.cli.carrying_out import tell_how_to_resume
    from fscil_tui.store.lifecycle import request_stop
    from fscil_tui.store.records import LIVE

    store = common.open_store(store_path)
    run = store.find(reference)
    request_stop(store, run)
    deadline = time.monotonic() + WAIT_SECONDS
    while (status := run.status()).state in LIVE and time.monotonic() < deadline:
        time.sleep(0.1)
    if status.state == "stopped":
        tell_how_to_resume(store, run)
    elif status.state in LIVE:
        common.tell(f"{run.name} is busy ({status.phase}), and will stop when that is over")
    else:
        common.tell(f"{run.name} ended before it could stop; its state is {status.state}")
