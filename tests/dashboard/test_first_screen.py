"""The list with its curves, tags and filter, and launching sweeps and suites."""

import json

import pytest

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.braille import Line, draw
from fscil_tui.dashboard.commands import Commands, Finished
from fscil_tui.dashboard.history import History
from fscil_tui.dashboard.view import View
from fscil_tui.store.events import EventWriter
from tests.support.helpers import invented_run
from tests.support.scenes import fill_store
from tests.support.screens import SMALL, until, visible


@pytest.fixture
def commands(monkeypatch):
    """The commands that the dashboard starts, which then only pretend to run."""
    started = []

    async def run(self, words):
        started.append(" ".join(words))
        expected = {"runs": 2, "seconds": 90, "untimed": {}, "devices": ["cpu"]}
        return Finished(True, json.dumps({"expected": expected}), "")

    monkeypatch.setattr(Commands, "run", run)
    return started


def test_smoothing_and_zoom_by_hand():
    xs, ys = [1, 2, 3, 4], [10, 0, 0, 5]
    assert View().smoother().points(xs, ys, 4)[1] == pytest.approx([10, 6, 3.6, 4.16])
    assert View().zoomed(2).points(xs, ys, 4) == ([2, 3, 4], [0, 0, 5])
    assert View().zoomed(2).moved(-9).window(4) == (0, 2)
    assert View().zoomed(2).moved(-9).zoomed(0.5) == View()
    many = list(range(400))
    assert View().points(many, many, 400) == (many[1::2], [n + 0.5 for n in many[::2]])


def test_a_log_scale_spaces_powers_evenly_and_drops_what_has_no_logarithm():
    line = Line("", "red", [0, 1, 2, 3], [100, 10, 1, -1], "x")
    rows = ["".join(text for text, _ in row) for row in draw([line], 3, 30, 11, log=True)]
    assert [(n, row[:6].strip()) for n, row in enumerate(rows) if "x" in row] == [
        (0, "100"),
        (4, "10"),
        (8, "1"),
    ]


def test_a_long_history_is_thinned_but_keeps_its_end_and_its_sessions(tmp_path):
    writer = EventWriter(tmp_path / "events.jsonl")
    for step in range(1, 20_001):
        numbers = {"losses": {"a": step, "b": 1}, "lr": 1, "images_per_second": 1}
        writer.write({"kind": "train", "step": step, "steps_per_epoch": 100, **numbers})
        if step == 777:
            writer.write({"kind": "session", "session": 0, "accuracy": 5})
    writer.close()
    history = History(tmp_path / "events.jsonl")
    while history.advance():
        pass
    assert 1000 < len(history.total.ys) < 5000
    assert (history.total.ys[-1], list(history.sessions["accuracy"].ys)) == (20_001, [5])


@pytest.mark.slow
async def test_the_list_scrolls_above_the_curves_and_a_key_enlarges_either(store):
    for number in range(30):
        invented_run(store, f"run{number}")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("end")
        await until(pilot, "loss by epoch")
        await until(pilot, ">● run0 ")
        assert visible(pilot.app).count("✓ done") == 8
        await pilot.press("p")
        await until(pilot, lambda: visible(pilot.app).count("✓ done") == 1)
        await pilot.press("p")
        await until(pilot, lambda: visible(pilot.app).count("✓ done") == 20)
        assert "loss by epoch" not in visible(pilot.app)


@pytest.mark.slow
async def test_tags_and_notes_are_edited_and_filter_the_list():
    store = fill_store()
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("i", "ctrl+u", *"best,v2", "tab", "ctrl+u", *"-[b]x", "enter")
        await until(pilot, "#best #v2 -[b]x")
        saved = json.loads((store.run("margins").path / "annotations.json").read_text())
        assert (saved["tags"], saved["note"]) == (["best", "v2"], "-[b]x")
        await pilot.press("slash", *"dataset:cifar100 last<")
        await until(pilot, "last< needs a number")
        await pilot.press(*"49")
        await until(
            pilot, lambda: [row.run.name for row in pilot.app.screen.table.rows] == ["plain"]
        )


async def test_variants_are_folded_and_a_list_of_values_is_a_sweep(store, commands):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("n")
        await until(pilot, "clom  8 variants")
        assert "clom-adacos" not in visible(pilot.app)
        await pilot.press("space", "down")
        await until(pilot, "fscil run cifar100/clom-adacos")
        changes = pilot.app.screen.query_one("#changes")
        changes.value = "train.lr=0.01,-1"
        await until(pilot, "greater than 0")
        changes.value = "train.lr=0.01,0.1"
        pilot.app.screen.query_one("#seeds").value = "0-2"
        await until(pilot, "2 cells")
        await pilot.press("ctrl+r")
        await until(pilot, lambda: commands)
    assert commands == ["sweep cifar100/clom-adacos train.lr=0.01,0.1 seed=0,1,2 --detach --queue"]


@pytest.mark.slow
async def test_a_suite_tells_its_time_before_it_starts(store, commands):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("n", "slash", *"digits-riv", "enter")
        await until(pilot, "fscil reproduce digits-rivals")
        await pilot.press("ctrl+r")
        await until(pilot, "expected time: about 1:30")
        assert commands == ["reproduce digits-rivals --dry-run --json"]
        await pilot.press("y")
        await until(pilot, lambda: commands[-1] == "reproduce digits-rivals --detach")


@pytest.mark.slow
async def test_only_classifiers_that_the_run_can_take_are_offered():
    async with Dashboard(fill_store()).run_test(size=SMALL) as pilot:
        offered = {}
        for name, keys in {"clom": ["e"], "ctrl": ["escape", "end", "e"]}.items():
            await pilot.press(*keys)
            await until(pilot, "fscil eval")
            offered[name] = {value for _, value in pilot.app.screen._classifier._options}
    assert offered["ctrl"] - offered["clom"] == {"ctrl"}
    assert {"teen", "icarl"} < offered["clom"]
    assert not offered["clom"] & {"cec", "asp", "zero_shot"}
