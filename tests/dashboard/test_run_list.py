"""Telling runs apart, their results as rows, and what the curves show."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.text import Text
from textual.widgets import Input

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.braille import Line, draw
from fscil_tui.dashboard.commands import Commands, Finished
from fscil_tui.dashboard.history import History
from fscil_tui.dashboard.screens.launch import Start
from fscil_tui.dashboard.screens.run import RunScreen
from fscil_tui.dashboard.view import View
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.recorder import Recorder
from fscil_tui.store.lifecycle import owning
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import Status
from fscil_tui.wording import shortened
from tests.support.helpers import TINY, invented_run
from tests.support.screens import SMALL, until, visible

pytestmark = pytest.mark.slow


def line_of(app, text):
    return " ".join(next(line for line in visible(app).splitlines() if text in line).split())


def train(recorder, step, **losses):
    numbers = {"accuracy": 41.0, "lr": 0.1, "images_per_second": 9, "epoch_loss": -55.0}
    recorder.emit(
        "train", step=step, steps_per_epoch=10, epochs=400, seconds_left=9, losses=losses, **numbers
    )


async def test_runs_are_told_apart_and_tagged_at_80_columns(store):
    changes = ["train.lr=0.01", "train.lr=0.03", "seed=3", "train.weight_decay=0.1"]
    changes += ["method.negative_margin.average=-0.1", "transform.flip=true"]
    for change in changes:
        run = create_run(store, Launch("digits/clom", [change]))
        Status(state="done").write(run.status_file)
    run.annotate(["final"], [], None)
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await until(pilot, "0.03")
        rows = [line_of(pilot.app, f"digits-clom-{n} ").split(" ", 2)[2] for n in range(1, 7)]
        assert len(set(rows)) == 6
        assert rows[-1].endswith("#final")
        await pilot.press("slash", *"lr>0.02 lr<0.04", "enter")
        await until(pilot, lambda: len(pilot.app.screen.table.rows) == 1)
        assert "0.03" in line_of(pilot.app, ">● digits-clom-2")


async def test_a_running_row_has_numbers_and_its_curve_starts_with_the_main_term(store):
    run = create_run(store, Launch("digits/ctrl", name="going"))
    with owning(run) as lock:
        recorder = Recorder(run, lambda event: None, lock)
        recorder.emit("device", device="cpu")
        recorder.phase("training", "training")
        for step in (10, 20):
            train(recorder, step, classification=40 / step, boosting=-57.0)
        lock.save(urgent=True)
        async with Dashboard(store).run_test(size=SMALL) as pilot:
            await until(pilot, "▶ 2/400 loss 2.00 train 41.0")
            await until(pilot, "classification loss by epoch")
            assert line_of(pilot.app, "       0 ").split()[:3] == ["0", "1", "2"]  # not to 400
            for term in ("total", "boosting", "classification"):
                await pilot.press("l")
                await until(pilot, f"{term} loss by epoch")
            recorder.emit("preview", epoch=2, accuracy=[50.0, 33.3], images="test")
            await until(pilot, "loss 2.00 test 33.3")
            await until(pilot, "preview, epoch 2")
        recorder.close()


async def test_a_run_unfolds_into_results_that_open_compare_and_go(trained):
    run = trained.run("ctrl")
    async with Dashboard(trained).run_test(size=SMALL) as pilot:
        evaluate(run, ["incremental.name=teen"])
        last = f"{run.result(2).accuracy[-1]:.2f}"
        await until(pilot, "→ 2 results")
        await pilot.press("right", "down", "down")
        assert last in line_of(pilot.app, "@2 teen")
        await pilot.press("enter")
        await until(pilot, f"this run {last}")
        await pilot.press("escape", "up", "space", "space", "c")
        assert [row.origins[0].number for row in pilot.app.screen.table.rows] in ([1, 2], [2, 1])
        await pilot.press("escape", "escape", "home", "down", "down", "x")
        await until(pilot, "Delete ctrl@2? No run is deleted.")
        await pilot.press("y")
        await until(pilot, lambda: "@2 teen" not in visible(pilot.app))
    assert run.result_numbers() == [1]


async def test_a_grids_cursor_opens_the_cells_own_result(sweep, store):
    words = ["train.lr=0.1,0.01", "incremental.name=class_mean,teen"]
    sweep("digits/baseline", *TINY, *words, "--name", "s")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("v")
        await until(pilot, "across: incremental.name")
        await pilot.press("down", "right", "enter")
        await until(pilot, lambda: isinstance(pilot.app.screen, RunScreen))
        opened = pilot.app.screen.listing
        assert "train.lr=0.01" in opened.info.overrides
        assert opened.result.incremental["name"] == "teen"
        await pilot.press("x")
        await until(pilot, "Delete s/2 lr=0.01 seed=0, with checkpoint")


async def test_launching_from_a_runs_screen_leaves_the_cursor_on_the_new_run(trained, monkeypatch):
    async def launch(self, words):
        return Finished(True, create_run(trained, Launch(words[1], name="new")).name, "")

    monkeypatch.setattr(Commands, "run", launch)
    async with Dashboard(trained).run_test(size=SMALL) as pilot:
        await pilot.press("slash", *"clom", "enter", "enter", "N")
        await until(pilot, "fscil run digits/clom")
        assert pilot.app.screen.query_one("#recipes").current.name == "digits/clom"
        await pilot.press("ctrl+r")
        await until(pilot, "Run  ● new")
        await pilot.press("escape")
        await until(pilot, ">● new")


def test_a_run_like_this_one_has_its_settings_though_its_file_was_edited(store):
    (file := Path("mine.yaml")).write_text("extends: digits/clom\n")
    run = create_run(store, Launch("mine.yaml", ["train.lr=0.3"]))
    assert Start.like(Listing.of(run))[:2] == ("mine.yaml", ["train.lr=0.3"])
    file.write_text("extends: digits/clom\ntrain: {batch_size: 32}\n")
    assert Start.like(Listing.of(run))[:2] == (str(run.recipe_file), [])


async def test_tab_goes_from_a_found_recipe_to_its_changes(store):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("n", "slash", *"digits/clom", "enter", "tab", *"train.lr=0.3")
        assert pilot.app.screen.query_one("#changes", Input).value == "train.lr=0.3"
        await until(pilot, "fscil run digits/clom train.lr=0.3")


async def test_a_toast_covers_no_curve_and_an_untrained_run_opens_on_its_sessions(store):
    run = invented_run(store, "frozen", "cifar100/dinov2")
    async with Dashboard(store).run_test(size=SMALL, notifications=True) as pilot:
        await pilot.press("enter")
        await until(pilot, f"this run {run.result(1).accuracy[-1]:.2f}")
        pilot.app.notify("a long cause " * 20, severity="error")
        await until(pilot, "a long cause")
        toast = pilot.app.screen.query_one("Toast").region
        assert not any(chart.region.overlaps(toast) for chart in pilot.app.screen.query(Chart))


def test_a_finished_runs_accuracy_curve_ends_in_its_result(store):
    run = invented_run(store, "done", accuracy=[74.0, 49.0])
    step = {"kind": "train", "step": 90, "steps_per_epoch": 10, "losses": {}, "accuracy": 1}
    events = [{"kind": "preview", "epoch": 6, "accuracy": [60, 40]}, step]
    run.events_file.write_text("".join(f"{json.dumps(each)}\n" for each in events))
    (history := History(run.events_file)).advance()
    first, last = history.accuracy_lines(Listing.of(run), "", View(), history.reached)
    assert (first.xs, first.ys, last.ys) == ([6, 9], [60, 74], [40, 49])


@given(st.lists(st.floats(0, 100), min_size=1), st.integers(5, 40), st.sampled_from([1, 1e-5]))
def test_ticks_stay_among_the_possible_values_and_none_is_cut(values, height, scale):
    line = Line("", "", range(len(values)), [scale * each for each in values], "●", is_dense=True)
    rows = ["".join(text for text, _ in row) for row in draw([line], 0, 40, height)]
    ticks = [float(row.partition("┤")[0]) for row in rows if "┤" in row]
    assert all(0 <= tick <= 100 for tick in ticks)
    assert ticks == sorted(set(ticks), reverse=True)
    assert "".join(rows).count("●") == 1


def test_a_long_label_keeps_its_end():
    assert shortened(Text("run: preview, epoch 10"), 14, kept=8).plain == "run: …epoch 10"
    assert shortened(Text("鳥" * 9), 5, kept=4).cell_len <= 5


async def test_drawn_curves_follow_the_theme_also_beneath_another_screen(store):
    invented_run(store, "one")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await until(pilot, "CLOM paper")
        chart = pilot.app.screen.query(Chart).last()

        def background():
            return next(iter(chart.render_line(0))).style.bgcolor

        dark = background()
        await pilot.press("t")
        await until(pilot, lambda: background() != dark, seconds=10)
        await pilot.press("enter", "t", "escape")
        await until(pilot, lambda: background() == dark, seconds=10)
