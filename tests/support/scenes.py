"""A store that is always the same, and the keys that lead to each screen of the dashboard."""

import json
import math
import shutil
from pathlib import Path

from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.store.records import Status
from fscil_tui.store.store import Store
from tests.support.helpers import invented_run

RELEASED = Path(__file__).parents[1] / "stores" / "format-1"
# By name: the keys from the list of runs, and a text that is drawn last.
SCENES = {
    "runs": ([], "#final"),
    "overlay": (["space", "space", "m", "L"], "log scale"),
    "results": (["end", "right", "down", "down"], "ctrl@2"),
    "run": (["enter"], "images/s"),
    "matrix": (["enter", "5"], "forgetting"),
    "sweep": (["slash", *"grid", "enter", "v"], "harmonic"),
    "launch": (["n"], "method.name"),
    "evaluate": (["e"], "fscil eval"),
    "compare": (["c"], "CLOM"),
    "classes": (["end", "a"], "seven"),
    "pictures": (["end", "a", "enter"], "margin 0."),
    "help": (["question_mark"], "Keys"),
}


def fill_store():
    """In ./store: a release's real runs on digits, and two invented ones on CIFAR-100."""
    shutil.copytree(RELEASED, "store")
    store = Store(Path("store"))
    evaluate(store.run("ctrl"))  # that release did not record which images were wrong
    for number, (name, recipe) in enumerate({"plain": "baseline", "margins": "clom"}.items()):
        accuracy = [72 + 2 * number - 3 * session for session in range(9)]
        run = invented_run(store, name, f"cifar100/{recipe}", accuracy, ["other shots"][number:])
        run.info().model_copy(update={"created": 2e9 + number}).write(run.info_file)
        Status(state="done", accuracy=accuracy, progress=1, epoch=10, epochs=10).write(
            run.status_file
        )
        run.events_file.write_text("".join(_events(number, accuracy)))
    result = run.result(1)
    result.accuracy_matrix = [[74 - k, *(30 - k + j for j in range(k))] for k in range(9)]
    result.forgetting, result.kept_bytes = [None, *[4.0] * 8], 25_600
    result.top5_accuracy = result.generalised_accuracy = accuracy
    result.backward_transfer = [None, *[-4.0] * 8]
    result.write(run.details_file(1).with_suffix(".json"))
    run.annotate(["final"], [], "for Table 2")
    return store


def _events(number, accuracy):
    for step in range(1, 101):
        loss = (4 - number) * math.exp(-step / 30) + 0.2 + 0.1 * math.sin(step)
        event = {"kind": "train", "step": step, "steps_per_epoch": 10, "losses": {"margin": loss}}
        yield json.dumps(event | {"lr": 0.1 - step / 1000, "images_per_second": 900}) + "\n"
    for session, value in enumerate(accuracy):
        split = {"base_accuracy": 74 - session, "novel_accuracy": 20 + session if session else None}
        yield json.dumps({"kind": "session", "session": session, "accuracy": value, **split}) + "\n"
