"""Sweeps on the Compare screen, and runs that train nothing."""

from pathlib import Path

import pytest

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.store.records import Status
from tests.support.invented_sweeps import CIFAR, seed_run, two_methods
from tests.support.screens import LARGE, SMALL, until, visible


@pytest.mark.slow
async def test_a_sweep_a_run_and_published_rows_from_the_list_to_the_files(store):
    two_methods(store, marks=["other shots"])
    seed_run(store, "cifar100/ctrl", 0, CIFAR, name="single")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("space", "space", "c")
        await until(pilot, "(░ is ±)")
        screen, table = pilot.app.screen, pilot.app.screen.table
        await pilot.press("2")
        assert visible(pilot.app).count("░") > 1  # the first is in the title
        await pilot.press("1", "slash", *"topic", "enter", "space", "slash", "escape", "x")
        ours = ["baseline", "clom", "single"]
        assert sorted(row.name for row in table.rows) == ["CLOM", "CTRL-FSCIL", "TOPIC", *ours]
        screen.show_rows(("cifar100", "clom", True))
        await pilot.press("r", *"Ours", "enter", "plus")
        await until(pilot, "51.00±2.00")
        await pilot.press("w", "down", "enter", "enter")
        await pilot.press("w", "end", "enter", "enter", "m", "s")
        await until(pilot, "base-class accuracy by session")
        assert [row.last for row in table.rows if row.name == "clom, seed 2"] == [54]
    latex = Path("cifar100.tex").read_text("utf-8")
    assert all(text in latex for text in ("The gain is Ours", "+21.63", "other shots", "TOPIC"))
    assert "FACT &" not in latex
    assert Path("cifar100.pdf").read_bytes().startswith(b"%PDF")
    assert "* other shots" in Path("cifar100.caption.txt").read_text("utf-8")


@pytest.mark.slow
async def test_published_curves_are_drawn_at_once_and_recipes_can_be_filtered(store):
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("c")
        await until(pilot, "● CEC  ◆ CLOM")
        await pilot.press("escape", "n", "slash", *"dig ctrl", "enter")
        await until(pilot, "fscil run digits/ctrl")
        assert "cifar100/" not in visible(pilot.app)
        await pilot.press("slash", "escape")
        assert "cifar100/clom" in [
            node.name for node in pilot.app.screen.query_one("#recipes").rows
        ]


@pytest.mark.slow
async def test_a_frozen_run_says_that_it_trains_nothing(store):
    run = create_run(store, Launch("cifar100/dinov2", name="dino"))
    Status(state="done", accuracy=CIFAR).write(run.status_file)
    async with Dashboard(store).run_test(size=LARGE) as pilot:
        for keys in ([], ["enter", "1"]):
            await pilot.press(*keys)
            await until(pilot, "nothing to train: a frozen backbone")
            assert not any(text in visible(pilot.app) for text in (" 0%", "not trained yet"))
