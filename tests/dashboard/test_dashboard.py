"""The dashboard, driven by keys and the mouse. Its commands are real processes."""

import asyncio
import csv
import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from textual.widgets import Static

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.screens.launch import parse_seeds
from fscil_tui.dashboard.screens.run import RunScreen
from fscil_tui.errors import InputError
from fscil_tui.store.liveness import owner_of
from fscil_tui.store.records import LIVE, Status
from tests.support.helpers import QUICK, invented_run
from tests.support.screens import LARGE, SMALL, until, visible


def train_event(step, loss=1.0):
    event = {"kind": "train", "step": step, "steps_per_epoch": 10, "epochs": 10, "lr": 0.1}
    return json.dumps(event | {"losses": {"[/x]": loss}, "images_per_second": 900}) + "\n"


@pytest.fixture(autouse=True)
def no_run_outlives_its_test(store):
    yield
    for run in store.runs():
        if run.status().state in LIVE:
            run.stop_file.touch()


@pytest.mark.slow
async def test_launch_watch_stop_resume_reevaluate_compare_export(store, hold):
    changes = " ".join(QUICK).replace("epochs=3", "epochs=12")
    run = store.run("mine")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        app = pilot.app
        await pilot.press("n")
        app.screen.query_one("#recipe-path").value = "digits/clom"
        app.screen.query_one("#changes").focus()
        await pilot.press(*"train.epoch=1")
        await until(pilot, "did you mean 'train.epochs'")
        await pilot.press("ctrl+r")
        assert store.names() == []
        app.screen.query_one("#changes").value = changes
        app.screen.query_one("#name").value = "mine"
        await until(pilot, "fscil run digits/clom train.epochs=12")
        await pilot.press("ctrl+r")

        await until(pilot, lambda: isinstance(app.screen, RunScreen) and app.screen.history.lr.ys)
        await pilot.press("s", "n")
        assert not run.stop_file.exists()
        await pilot.press("s", "y")
        await until(pilot, "■ stopped")
        assert "negative" in visible(app)
        assert 0 < run.status().progress < 1
        hold.unlink()
        await pilot.press("r")
        await until(pilot, lambda: "✓ done" in visible(app))
        await pilot.press("2")
        await until(pilot, f"this run {run.result(1).accuracy[-1]:.2f}")
        await pilot.press("3")
        await until(pilot, "session 2:")

        await pilot.press("e")
        app.screen.query_one("#changes").focus()
        await pilot.press(*"incremental.parts=[negative]", "enter")
        await until(pilot, "class_mean parts=[negative]")
        assert run.result(2).incremental["parts"] == ["negative"]

        app.screen.results.focus()
        await pilot.press("c")
        await until(pilot, "mine, parts=[negative]")
        await pilot.press("3")
        await until(pilot, "incremental.parts")
        await pilot.press("w", "down", "down", "enter", "enter")
        await until(pilot, Path("digits.csv").exists)
    rows = csv.DictReader(Path("digits.csv").read_text().splitlines())
    assert {row["name"]: row["last"] for row in rows} == {
        "mine": f"{run.result(1).accuracy[-1]:.2f}",
        "mine, parts=[negative]": f"{run.result(2).accuracy[-1]:.2f}",
    }


@pytest.mark.slow
async def test_the_demo_key_starts_a_run_that_outlives_the_dashboard(store):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        assert "No runs yet" in visible(pilot.app)
        await pilot.press("d", "q")
    run, deadline = store.find("last"), time.monotonic() + 180
    while run.status().state in LIVE and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    assert run.status().state == "done"


@pytest.mark.slow
async def test_launches_wait_their_turn_in_order(store):
    occupant = invented_run(store, "occupant")
    Status(state="running", device="cpu", owner=owner_of()).write(occupant.status_file)
    Path("own.yaml").write_text("extends: digits/clom\ntrain: {epochs: 1}\n")
    runs = [store.run(f"x-seed{seed}") for seed in (4, 5)]
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("n")
        await until(pilot, "fscil run own.yaml")
        pilot.app.screen.query_one("#seeds").value = "4-5"
        pilot.app.screen.query_one("#name").value = "x"
        pilot.app.screen.query_one("Select").value = "cpu"
        await pilot.press("ctrl+r")
        await until(pilot, "queued behind 1")
        assert [run.status().state for run in runs] == ["queued", "queued"]
        Status(state="stopped").write(occupant.status_file)
        await until(pilot, lambda: visible(pilot.app).count("✓ done") == 2)
    first, second = ([*map(json.loads, run.events_file.read_text().splitlines())] for run in runs)
    assert first[-1]["time"] <= next(event["time"] for event in second if event["kind"] == "device")
    assert [run.info().seed for run in runs] == [4, 5]


@pytest.mark.slow
async def test_filter_sort_select_and_delete(store):
    for name, last in [("alpha", 50.0), ("beta", 30.0), ("gamma", 40.0)]:
        invented_run(store, name, accuracy=[70.0] * 8 + [last])
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        table = pilot.app.screen.table

        def names():
            return [row.run.name for row in table.rows]

        assert names() == ["gamma", "beta", "alpha"]
        await pilot.click(table, offset=(visible(pilot.app).splitlines()[1].index("last"), 0))
        assert names() == ["alpha", "gamma", "beta"]
        await pilot.press("O")
        assert names() == ["beta", "gamma", "alpha"]
        await pilot.press("slash", *"ETA done", "enter")
        assert names() == ["beta"]
        await pilot.press("escape", "home", "space", "space", "x")
        await until(pilot, "Delete beta, gamma")
        await pilot.press("y")
        await until(pilot, lambda: names() == ["alpha"])
        assert store.names() == ["alpha"]
        invented_run(store, "from elsewhere")
        await until(pilot, "from elsewhere")
        await pilot.double_click(table, offset=(5, 1))
        assert isinstance(pilot.app.screen, RunScreen)


@pytest.mark.slow
async def test_compare_filters_overlays_and_exports_every_format(store):
    invented_run(store, "mine")
    Path("cifar100.md").write_text("precious")
    async with Dashboard(store).run_test(size=LARGE) as pilot:
        await pilot.press("c")
        await until(pilot, "● mine  ◆ CLOM")
        table = pilot.app.screen.table
        await pilot.press("b")
        assert {row.backbone for row in table.rows if not row.result} == {"ResNet-12"}
        await pilot.press("home", "space")
        assert visible(pilot.app).count("■ Mamba-FSCIL") == 2  # in the table and in the legend
        await pilot.press("w", "enter", "enter", "n", "escape")
        assert Path("cifar100.md").read_text() == "precious"
        for steps in range(5):
            await pilot.press("w", *["down"] * steps, "enter", "enter", *["y"] * (steps == 0))
    for suffix in ("md", "tex", "csv", "json", "txt"):
        text = Path(f"cifar100.{suffix}").read_text()
        assert "57.51" in text
        assert "TOPIC" not in text


@pytest.mark.slow
@pytest.mark.parametrize("no_colour", [False, True])
async def test_classes_by_name_with_the_border_marked(trained, monkeypatch, no_colour):
    monkeypatch.setenv("NO_COLOR", "1") if no_colour else monkeypatch.delenv("NO_COLOR", False)
    async with Dashboard(trained).run_test(size=LARGE) as pilot:
        await pilot.press("a")
        screen, result = pilot.app.screen, trained.find("last").result(1)
        novel = [row.accuracy for row in screen.scores.rows if row.kind == "novel"]
        assert sum(novel) / 4 == pytest.approx(result.novel_accuracy[-1])
        worst = screen.confused.rows[0]
        assert worst.taken.name == worst.true.mistaken_for
        await until(pilot, "─┼─")
        assert ("░" if no_colour else "▀") in visible(pilot.app)
        border = screen.query_one("HeatMap").render().plain.index("│")
        await pilot.hover("HeatMap", offset=(border + 1, 1))
        await until(pilot, "zero and six:")


@pytest.mark.slow
@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_no_damage_crashes_any_screen(store, size):
    run = invented_run(store, "[red]a [b] [$x]")
    junk = ['{"kind":"train"}\n', '{"kind":"session","session":"x"}\n', "\0\n", '{"kind":"tr']
    losses = [train_event(n, loss) for n, loss in enumerate([1, float("nan"), 1e300, 1], 1)]
    run.events_file.write_text("".join(losses + junk))
    run.log_file.write_bytes(b"[/x] \xff\n")
    (run.path / "provenance.json").write_text('{"starts": [1], "fingerprints": [2]}')
    for file in ("run.json", "status.json", "recipe.yaml", "results/1.json", "results/1.npz"):
        (invented_run(store, file.replace("/", "-")).path / file).write_text('{"a": [/x] NaN')
    (store.runs_folder / "empty").mkdir()
    async with Dashboard(store).run_test(size=size) as pilot:
        app, runs_screen = pilot.app, pilot.app.screen
        assert "[red]a [b] [$x]" in visible(app)
        assert visible(app).count("? damaged") == 3
        opened = set()
        for _ in store.names():
            for keys in (["enter", "4"], ["c", "3"], ["e"], ["a"]):
                await pilot.press(*keys)
                opened.add(app.screen.HEADING)
                if app.screen is not runs_screen:
                    await pilot.press("escape")
            await pilot.press("down")
        assert opened == {"Runs", "Run", "Compare", "Re-evaluate", "Classes"}

        app.open_run(app.watcher.listings[run.name])
        await until(pilot, "loss: [/x]")
        assert list(app.screen.history.losses["[/x]"].ys) == [1, 1]
        shutil.rmtree(run.path)
        await until(pilot, "This run has been deleted")
        await pilot.press("e", "a", "x", "4", "c", "escape", "escape")
        await until(pilot, lambda: "[red]" not in visible(app))


@pytest.mark.slow
async def test_a_live_run_shows_new_events_its_paper_and_its_failure(store):
    run = invented_run(store, "live")
    Status(state="running", phase="training", epochs=10, owner=owner_of()).write(run.status_file)
    line = train_event(3, 0.125)
    run.events_file.write_text(train_event(1) + train_event(5, 7) + line[:20])
    async with Dashboard(store).run_test(size=LARGE) as pilot:
        await pilot.press("enter")
        await until(pilot, "CLOM paper 50.25")
        await until(pilot, "RAM")
        with run.events_file.open("a") as file:
            file.write(line[20:] + '{"kind":"preview","epoch":2,"accuracy":[30,20]}\n')
        await until(pilot, "0.125")
        assert list(pilot.app.screen.history.lr.xs) == [0.1, 0.3]  # resumed from before step 5
        assert "preview at epoch 2: display only" in visible(pilot.app)
        Status(state="failed", message="the [/x] loss became nan").write(run.status_file)
        await until(pilot, "the [/x] loss became nan")


@pytest.mark.slow
async def test_help_and_theme(trained):
    async with Dashboard(trained).run_test(size=SMALL) as pilot:
        await pilot.press("question_mark")
        assert "Launch a recipe" in visible(pilot.app)
        await pilot.press("escape", "t")
        assert not pilot.app.current_theme.dark


def test_seeds_as_people_type_them():
    assert parse_seeds(" 0, 1 3 - 5,1") == [0, 1, 3, 4, 5]
    for text in ("-1", "5-3", "a", "0-999999"):
        with pytest.raises(InputError, match="seeds"):
            parse_seeds(text)


@pytest.mark.slow
def test_no_screen_imports_torch(trained):
    script = """
import sys
from pathlib import Path
from fscil_tui.dashboard.app import Dashboard
from fscil_tui.store.store import Store

async def visit(pilot):
    for key in ("enter", "n", "e", "c", "a"):
        await pilot.press(key)
        assert len(pilot.app.screen_stack) == 2
        await pilot.press("escape")
    pilot.app.exit("visited")

assert Dashboard(Store(Path("store"))).run(headless=True, auto_pilot=visit) == "visited"
assert "torch" not in sys.modules
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_without_a_terminal_it_says_so(fscil):
    outcome = fscil()
    assert outcome.code == 2
    assert "needs a terminal" in outcome.err


@pytest.mark.slow
async def test_a_sweep_is_one_row_that_unfolds_and_has_a_table(store):
    shutil.copytree(Path(__file__).parents[1] / "stores" / "format-1", store.path)
    (member,) = store.sweeps()[0].run_names
    async with Dashboard(store).run_test(size=(120, 32)) as pilot:
        await pilot.press("slash", *"grid", "enter")
        await until(pilot, "▸ grid")
        await until(pilot, "class_mean 21.20, teen 22.40")
        assert "seed=0" not in visible(pilot.app)
        await pilot.press("enter")
        await until(pilot, "● seed=0")
        await pilot.press("v")
        await until(pilot, "1 of 1 run done")
        assert f"{store.run(member).result(2).accuracy[-1]:.2f}" in visible(pilot.app)
        await pilot.press("escape", "x", "y")
        await until(pilot, lambda: member not in store.names())
    assert store.names() == ["ctrl", "imported", "stopped"]


async def test_a_poll_that_falls_due_while_the_dashboard_closes_does_nothing(store):
    class PolledLate(Static):
        def on_unmount(self):
            invented_run(store, "late")
            self.app.poll()

    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.app.screen.mount(PolledLate())
    assert store.names() == ["late"]
    assert not pilot.app.watcher.listings


async def test_a_store_that_goes_out_of_reach_is_named_once_and_picked_up_again(store, monkeypatch):
    def refuse(store):
        raise PermissionError(errno.EACCES, "", str(store.path))

    invented_run(store, "earlier")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        with monkeypatch.context() as patch:
            patch.setattr(type(store), "names", refuse)
            pilot.app.poll()
            pilot.app.poll()
        await until(pilot, "earlier")
        (told,) = pilot.app._notifications
        assert "Permission denied. Fix its permissions" in told.message
        invented_run(store, "later")
        await until(pilot, "later")
