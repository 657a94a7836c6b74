"""Training from Python, also as a notebook does it."""

import asyncio
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from fscil_tui import api
from fscil_tui.api.arguments import overrides_in
from fscil_tui.api.progress import Progress
from tests.support.helpers import TINY
from tests.support.sweeps import work_in_process

MIRROR = """
from fscil_tui.classifiers.class_mean import ClassMean

class Mirror(ClassMean):
    pass
"""


async def test_a_run_from_another_thread_under_an_event_loop(fscil, store, capsys):
    Path("mirror.py").write_text(MIRROR)
    api.load_plugin("mirror.py")
    changes = {"incremental": {"name": "mirror"}, "train.lr": np.float64(0.02)}
    result = await asyncio.to_thread(
        api.run, "digits/clom", TINY, changes, name="a", seed=3, device="cpu"
    )
    printed = capsys.readouterr()
    assert (printed.out, "session 2:" in printed.err) == ("", True)
    assert result.items() <= fscil("show", "a", "--json").json().items()
    assert {"train.lr=0.02", "incremental.name=mirror"} <= set(result["marks"])
    listed = pd.DataFrame(api.runs())
    assert listed[["run", "seed", "last"]].values.tolist() == [["a", 3, result["last"]]]
    history = pd.DataFrame(api.history("a"))
    assert history.epoch.iloc[-1] == 2
    assert np.allclose(history.loss, history.loss_negative + history.loss_positive)


def test_an_interrupt_leaves_a_run_that_resumes(fscil, store, monkeypatch):
    def interrupt(progress, event):
        if event["kind"] == "train":
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Progress, "show_event", interrupt)
    with torch.no_grad(), pytest.raises(KeyboardInterrupt, match="go on with: fscil resume a"):
        api.run("digits/clom", TINY, name="a", device="cpu")
    assert [(each["state"], each["last"]) for each in api.runs()] == [("stopped", None)]
    assert fscil("resume", "a").code == 0


@pytest.mark.slow
def test_a_sweeps_records_agree_with_its_rows(store, monkeypatch):
    work_in_process(monkeypatch)
    grid = {"incremental.name": "teen", "incremental.shift": np.array([0.1, 0.9])}
    words = ["digits/clom", TINY[2:], "method.name=frozen", grid]
    frame = pd.DataFrame(api.sweep(*words, seeds=2, name="s", device="cpu", quiet=True))
    assert frame[["incremental.shift", "seed"]].values.tolist() == [
        [0.1, 0],
        [0.1, 1],
        [0.9, 0],
        [0.9, 1],
    ]
    by_cell = frame.groupby("incremental.shift")["last"]
    rows = pd.DataFrame(api.compare("s")).set_index("name").sort_index()
    assert list(rows.index) == ["frozen, shift=0.1", "frozen, shift=0.9"]
    assert np.allclose(rows[["last", "s2_deviation"]], by_cell.agg(["mean", "std"]))
    assert (api.history("s"), api.runs()[0]["sweeps"]) == ([], ["s"])
    with pytest.raises(api.RunError, match="not finished"):
        api.sweep("digits/clom", TINY, "train.lr=1e30", device="cpu", quiet=True)


def test_a_class_of_the_notebook_is_told_how_to_become_a_plug_in(store, monkeypatch):
    mine = type("Mine", (api.Method,), {"__module__": "__main__"})
    monkeypatch.setattr(sys.modules["__main__"], "Mine", mine, raising=False)
    for start in (api.run, api.sweep):
        for words in ("method.name=mine", {"method.name": mine}):
            with pytest.raises(api.InputError, match=r"Mine.*%%writefile"):
                start("digits/clom", words)
    assert store.names() == []


def test_values_become_words():
    given = {"a.b": [1, 2], "c": None, "d": Path("x y"), "e": "1,2", "f": 1e-5, "g": [[1, 2], [3]]}
    assert overrides_in([given, "h=1"]) == [
        *("a.b=[1, 2]", "c=null", "d=x y", "e='1,2'", "f=1.0e-05", "g=[[1, 2], [3]]", "h=1")
    ]
    grid = overrides_in([given], lists_are_grids=True)
    assert (grid[0], grid[-1]) == ("a.b=1,2", "g=[1, 2],[3]")
    with pytest.raises(api.InputError, match="seeds should be how many"):
        api.sweep("digits/clom", seeds=[1, 2])
