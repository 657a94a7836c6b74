import re
from pathlib import Path

import optuna
import pytest

from fscil_tui import api
from tests.support.helpers import QUICK

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_an_exception_stops_the_run_where_it_can_resume(store, fscil, capsys):
    events = []

    def follow(event):
        events.append(event)
        if event["kind"] == "preview":
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        api.run("digits/clom", QUICK, name="a", on_event=follow)
    assert (events[-1]["run"], events[-1]["images"]) == ("a", "test")
    assert "(test accuracies, display only)" in capsys.readouterr().err
    assert store.run("a").status().state == "stopped"
    unbroken = api.run("digits/clom", QUICK)["accuracy"]
    assert fscil("resume", "a", "--json").json()["accuracy"] == unbroken


@pytest.mark.slow
def test_the_search_prunes_on_held_out_classes():
    (source,) = re.findall(r"```python\n# search.py\n(.*?)```", PAGE, re.DOTALL)
    assert "12, 10" in source
    exec(source.replace("12, 10", "4, 3"), found := {})
    pruned = [each.state == optuna.trial.TrialState.PRUNED for each in found["study"].trials]
    assert 0 < sum(pruned) < 4
    runs = api.runs()
    assert [run["state"] == "stopped" for run in runs] == pruned
    assert {run["dataset"] for run in runs} == {"digits validation"}
