"""Runs as TensorBoard's event files, written with its own records and without torch."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fscil_tui.errors import InputError
from fscil_tui.files import output_file, replacing
from fscil_tui.metrics import METRICS
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.stored import stored_layer
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.report.exports.history import training_history
from fscil_tui.report.results.stored import named_results, result_row
from fscil_tui.report.table import texts
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

try:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.plugins.hparams.summary_v2 import hparams_pb
    from tensorboard.plugins.text.summary_v2 import text_pb
    from tensorboard.summary.writer.record_writer import RecordWriter
except ImportError as error:
    raise InputError(
        f"this needs TensorBoard ({error}); install it with: pip install tensorboard"
    ) from None

FILE = "events.out.tfevents.fscil"  # always the same, so that a second export repeats no point
TRAINING_KEYS = ("loss", "accuracy", "lr", "images_per_second", "epoch")


def export_runs(store: Store, references: Sequence[str], folder: Path) -> list[Path]:
    """Write a folder for each result, and for each run that has none yet."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the event files")
    logs = dict(_name_and_events(run, number) for run, number in named_results(store, references))
    for name, events in logs.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        target = output_file(folder / name / FILE, is_ours=True)  # nobody else uses that name
        with replacing(target) as scratch, scratch.open("wb") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())
    return [folder / name for name in logs]


def _name_and_events(run: Run, number: int | None) -> tuple[str, list[Any]]:
    created = run.info().created
    row = None if number is None else result_row(run, number)
    recipe = stored_layer(run.recipe_file).values
    if row and row.result:
        recipe = recipe | {"incremental": row.result.incremental}
    name, notes = (row.name, "; ".join(texts(row.notes))) if row else (run.name, "")
    settings = {key: _hparam_value(value) for key, value in flatten(recipe).items()}
    summary = hparams_pb(settings | {"marks": notes}, trial_id=name, start_time_secs=created)
    events = [
        Event(wall_time=created, file_version="brain.Event:2"),
        Event(wall_time=created, summary=summary),
        *_training_events(run),
    ]
    if notes:
        events.append(Event(wall_time=created, summary=text_pb("marks", f"    {notes}")))
    if row and row.result:
        for session in range(len(row.accuracy)):
            recorded = (key for key in METRICS if getattr(row.result, key))
            values = {f"sessions/{key}": getattr(row.result, key)[session] for key in recorded}
            values |= {f"sessions/{n}": m.values[session] for n, m in row.result.metrics.items()}
            events.append(_scalars_event(values, session, row.result.created))
        brief = {f"result/{key}": value for key, value in vars(row.summary).items()}
        events.append(_scalars_event(brief, 0, row.result.created))
    return name, events


def _training_events(run: Run) -> Iterator[Any]:
    for record in training_history(run):
        values = {f"train/{key}": record[key] for key in TRAINING_KEYS}
        terms = (key for key in record if key.startswith("loss_"))
        values |= {f"loss/{key.removeprefix('loss_')}": record[key] for key in terms}
        yield _scalars_event(values, record["step"], record["time"])


def _scalars_event(values: dict[str, float | None], step: int, time: float) -> Any:
    present = (Summary.Value(tag=tag, simple_value=v) for tag, v in values.items() if v is not None)
    return Event(wall_time=time, step=step, summary=Summary(value=present))


def _hparam_value(value: object) -> object:
    """Turn lists and null into text, which TensorBoard takes."""
    return value if isinstance(value, bool | int | float | str) else dump_inline(value)
