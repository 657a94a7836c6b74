"""Watching, launching and comparing, as jobs from start to end."""

import shlex
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from textual.widgets import Input

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.braille import Line, draw
from fscil_tui.dashboard.commands import Commands
from fscil_tui.dashboard.screens.launch import LaunchScreen
from fscil_tui.dashboard.watcher import StoreWatcher
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.report.run_filter import parse_filter
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.listing import Listing
from tests.support.helpers import QUICK, TINY, wait_for
from tests.support.screens import until, visible

SIZE = (120, 36)


async def fill(pilot, **fields):
    for name, text in fields.items():
        field = pilot.app.screen.query_one(f"#{name.replace('_path', '-path')}", Input)
        field.focus()
        await pilot.pause()
        field.value = text
        await pilot.pause()


@given(st.floats(-100, 100), st.floats(0.2, 100), st.integers(8, 40), st.integers(1, 300))
def test_ticks_are_evenly_spaced_and_tell_the_truth(low, span, height, end):
    line = Line("", "red", [0, end], [low, low + span], "●")
    *rows, rule, _ = ("".join(t for t, _ in row) for row in draw([line], end, 90, height))
    ticks = {n: float(row.partition("┤")[0]) for n, row in enumerate(rows) if "┤" in row}
    columns = [place for place, sign in enumerate(rule) if sign == "┬"]
    for places in (list(ticks), columns):
        assert len({b - a for a, b in pairwise(places)}) == 1
    (first, top), *_, (last, bottom) = ticks.items()
    per_row = (top - bottom) / (last - first)
    highest = next(n for n, row in enumerate(rows) if "●" in row)
    assert top - (highest - first) * per_row == pytest.approx(low + span, abs=0.6 * per_row + 0.06)


@pytest.mark.slow
async def test_the_first_screen_has_accuracies_while_a_run_trains(trained):
    run = create_run(trained, Launch("digits/clom", QUICK, "going", "cpu"))
    with pytest.raises(Stopped):
        execute(trained, run, lambda event: event["kind"] == "preview" and run.stop_file.touch())
    async with Dashboard(trained).run_test(size=SIZE) as pilot:
        await until(pilot, "going: test preview, epoch 2")
        assert "test, last session" in visible(pilot.app)
        await pilot.press("space", "space", "f")
        await until(pilot, "minus clom")
        await pilot.press("D")
        await until(pilot, "method.name")
    async with Dashboard(trained).run_test(size=(80, 24)) as pilot:
        await until(pilot, "accuracy by session")


@pytest.mark.slow
async def test_a_refusal_arrives_whole_and_without_what_was_printed_before(store):
    cause = "\n".join(f"error: line {number}" for number in range(9))
    Path("noisy.py").write_text(
        "import sys\nfrom fscil_tui.errors import InputError\n"
        f"print('reading', file=sys.stderr)\nraise InputError({cause!r})\n"
    )
    finished = await Commands(store, None, [Path("noisy.py")]).run(["run", "digits/clom"])
    assert not finished.succeeded
    assert (cause in finished.cause, "reading" in finished.cause) == (True, False)
    assert "--colour" in (await Commands(store, None).run(["runs", "--colour"])).cause


@pytest.mark.slow
async def test_a_refused_launch_keeps_the_form_and_makes_no_run(store):
    async with Dashboard(store).run_test(size=SIZE) as pilot:
        await pilot.press("n")
        await fill(pilot, recipe_path="digits/clom", changes="checkpoint=absent.safetensors")
        await until(pilot, "checkpoint.safetensors")  # one word, wherever the message wraps
        await fill(pilot, recipe_path="mini_imagenet/clom", changes="train.lr=0.03")
        await pilot.press("ctrl+r")
        await until(pilot, "looked for miniImageNet")
        assert isinstance(pilot.app.screen, LaunchScreen)
        assert pilot.app.screen.query_one("#changes", Input).value == "train.lr=0.03"
    assert store.names() == []


@pytest.mark.slow
async def test_a_form_for_photos_previews_the_sessions_and_saves_its_recipe(store):
    for place, name in enumerate("abcde"):
        (folder := Path("my photos", name)).mkdir(parents=True)
        for number in range(3):
            Image.new("RGB", (8, 8), (place, number, 0)).save(folder / f"{number}.png")
    async with Dashboard(store).run_test(size=SIZE) as pilot:
        await pilot.press("n")
        await fill(pilot, recipe_path="folder/dinov2", root="my photos")
        await until(pilot, "base session: 5 classes, 15 photos")
        assert "train.lr" not in visible(pilot.app)
        await fill(pilot, base_classes="3", way="1", shot="2")
        await until(pilot, "session 2 of 2: 2-shot (e)")
        await pilot.press("ctrl+s", "enter")
        await until(pilot, Path("my-recipe.yaml").exists)
    data = load_recipe("my-recipe.yaml").data
    assert (Path(data.root).name, data.base_classes, data.way, data.shot) == ("my photos", 3, 1, 2)


@pytest.mark.slow
async def test_a_new_run_starts_from_the_one_under_the_cursor(trained):
    async with Dashboard(trained).run_test(size=SIZE) as pilot:
        await pilot.press("N")
        await until(pilot, "fscil run digits/ctrl train.epochs=3")
        assert shlex.split(pilot.app.screen.query_one("#changes", Input).value) == QUICK
        await pilot.press("ctrl+f", *"proxies")
        await until(pilot, lambda: "train.lr " not in visible(pilot.app))
        assert "method.proxies" in visible(pilot.app)


@pytest.mark.slow
async def test_a_sweep_is_evaluated_and_its_best_on_validation_is_marked(sweep, store):
    sweep("digits/baseline", *TINY, "data.hold_out=2", "train.lr=0.1,1e-6", "--name", "s")
    async with Dashboard(store).run_test(size=(160, 48)) as pilot:
        await until(pilot, "(best on validation)")
        await pilot.press("e")
        await fill(pilot, changes="incremental.name=teen,whitened")
        await pilot.press("ctrl+r")
        await until(pilot, "lr=0.1, whitened")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_runs_and_sweeps_wait_in_line_without_torch(fscil, store):
    queued = ["--detach", "--queue"]
    fscil("run", "digits/baseline", *TINY[1:], "train.epochs=99999", "--name", "a", *queued)
    try:
        wait_for(lambda: store.run("a").status().state == "running")
        fscil("run", "digits/baseline", *TINY, "--name", "b", *queued)
        fscil("sweep", "digits/baseline", *TINY, "--device", "cpu", *queued)
        wait_for(lambda: store.run("b").status().phase == "waiting")
        waiting = [run for run in store.runs() if run.name != "a"]
        for status in (run.status() for run in waiting):
            assert status.state == "queued"
            assert "libtorch" not in Path(f"/proc/{status.owner.pid}/maps").read_text()
    finally:
        fscil("stop", "a")
    wait_for(lambda: all(run.status().state == "done" for run in waiting))
    first, second = sorted(waiting, key=lambda run: run.result(1).created)
    assert (first.name, second.name != "b") == ("b", True)


def test_the_filter_finds_a_tag_as_it_is_shown(trained, fscil):
    fscil("tag", "clom", "keep")
    kept = filter(parse_filter("#keep", []), map(Listing.of, trained.runs()))
    assert [each.run.name for each in kept] == ["clom"]


@pytest.mark.slow
async def test_a_users_run_stays_listed_and_outlives_a_sweep_that_took_it(sweep, trained):
    sweep("digits/clom", *QUICK, "data.shot=5,2", "--name", "wide")
    sweep("digits/clom", *QUICK, "--name", "same")
    async with Dashboard(trained).run_test(size=(160, 48)) as pilot:
        await until(pilot, "▸ same")
        assert "● clom" in visible(pilot.app)
        await pilot.press("slash", *"same", "enter", "x", "y")
        await until(pilot, lambda: trained.sweep_names() == ["wide"])
    assert "clom" in trained.names()


def test_the_list_finds_the_run_that_replaces_a_sweeps_deleted_one(sweep, trained):
    sweep("digits/clom", *QUICK, "data.shot=null,2", "--name", "s")
    trained.run("clom").path.rename(trained.run("renamed").path)
    (watcher := StoreWatcher(trained)).poll()
    assert watcher.sweeps[0].run_names[0] == "renamed"
