"""A run's training as flat records, one for each report of about a second."""

from contextlib import suppress
from typing import Any

from fscil_tui.store.events import Event, EventTail
from fscil_tui.store.run import Run


def training_history(run: Run) -> list[dict[str, Any]]:
    """Return a record for each of the run's training reports.

    Epochs and steps count on through the stages, and through sessions that train on images.
    A resumed run repeats the steps since its checkpoint; the repeats replace them. A run that took
    another's model has that one's base training, as long as it is there.
    """
    source = run.sibling(run.provenance().model_from)
    records = _with_own_records(source, []) if source else []
    taken = [record | {"run": run.name} for record in records if record["session"] == 0]
    return _with_own_records(run, taken)


def _with_own_records(run: Run, taken: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Append the run's records to those `taken`, which replace any base training that it began."""
    records = list(taken)
    session, stage = 0, 1
    for event in EventTail(run.events_file).read():
        with suppress(KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
            match event["kind"]:
                case "start":
                    session = 0
                case "session":
                    session = int(event["session"]) + 1
                case "phase" if event["name"] == "training":
                    stage = int(event["stage"])
                case "train" if session or not taken:
                    place = {"run": run.name, "session": session, "stage": stage}
                    _append_record(records, event, place)
    return records


def _append_record(records: list[dict[str, Any]], event: Event, place: dict[str, Any]) -> None:
    epoch = event["step"] / event["steps_per_epoch"]
    losses = {f"loss_{name}": float(value) for name, value in event["losses"].items()}
    numbers = {key: float(event[key]) for key in ("accuracy", "lr", "images_per_second", "time")}
    while records and records[-1]["epoch"] >= epoch:
        records.pop()
    # An event's own step is in epochs of its stage's length, so it may fall between stages.
    before = records[-1] if records else {"epoch": 0, "step": 0}
    step = before["step"] + round((epoch - before["epoch"]) * event["steps_per_epoch"])
    position = {"epoch": epoch, "step": step, "loss": sum(losses.values())}
    records.append(place | position | losses | numbers)
