import shutil

import pytest
from rich.color import Color

from fscil_tui import api
from fscil_tui.dashboard.app import Dashboard
from tests.support.images import save
from tests.support.photos import frozen_run, save_photos
from tests.support.screens import LARGE, SMALL, until, visible


@pytest.mark.slow
async def test_a_class_and_a_pair_show_their_shots_and_mistakes(trained):
    async with Dashboard(trained).run_test(size=LARGE) as pilot:
        app = pilot.app
        app.open_classes("clom")
        await until(pilot, "Pictures")
        classes = app.screen
        await pilot.press("slash", *"nine", "enter", "enter")
        await until(pilot, "shots of nine")
        shots, mistakes, *_ = app.screen.gallery.groups
        expected = api.mistakes("clom", true="nine")["mistakes"]
        assert mistakes.title == f"mistakes: {len(expected)} of its 50 test images"
        assert mistakes.pictures[0].name == f"test row {expected[0]['row']}"
        assert mistakes.pictures[0].captions[0] == f"→ {expected[0]['predicted']}"
        assert [each.image.size for each in shots.pictures] == [(8, 8)] * 5

        await pilot.press("escape")
        classes.confused.focus()
        await pilot.press("enter")
        pair = classes.confused.current
        await until(pilot, f"mistakes: {round(pair.share / 2)} of its 50")
        assert app.screen.gallery.groups[2].title.endswith(f" of {pair.taken.name}")


@pytest.mark.slow
async def test_an_untested_class_and_images_that_are_gone(store, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    frozen_run(store)
    save(save_photos("new", ["[b]"], count=1) / "[b]" / "red.png", "red")
    api.teach("birds", "new", name="more")
    shutil.rmtree("photos")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        app = pilot.app
        app.open_classes("more")
        await until(pilot, "no test images")
        await pilot.press("end", "enter")
        await until(pilot, "shots of [b]")
        colours = [segment.style.bgcolor for segment in app.screen.gallery.render_line(1)]
        side = colours.count(Color.from_rgb(255, 0, 0))
        assert side == 14
        await pilot.press("plus")
        assert "▀" * 18 in visible(app)
        await pilot.press("escape", "home", "enter")
        await until(pilot, "not found")
