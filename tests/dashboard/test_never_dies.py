"""Closing screens, random keys, and terminals that cannot show the dashboard."""

import asyncio
import os
import pty
import re
import select
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from textual.widget import Widget

from fscil_tui import dashboard
from fscil_tui.cli.examples import EXAMPLES
from fscil_tui.dashboard.app import Dashboard
from fscil_tui.dashboard.commands import Commands
from tests.support.helpers import invented_run
from tests.support.monkey import Monkey
from tests.support.scenes import fill_store
from tests.support.screens import LARGE, until

pytestmark = pytest.mark.slow


def test_only_one_module_starts_timers_and_workers_or_closes_screens():
    starts = r"set_timer|set_interval|run_worker|@work|call_(later|next|after_refresh|from_thread)"
    starts += r"|pop_screen|\((Modal)?Screen\["
    files = Path(dashboard.__file__).parent.rglob("*.py")
    starting = {file.name for file in files if re.search(starts, file.read_text("utf-8"))}
    assert starting == {"closing.py", "app.py"}  # the app's own touch only the screen in view


async def test_a_log_line_may_arrive_while_a_runs_screen_closes(store):
    run = invented_run(store, "one")

    class SlowToClose(Widget):
        async def on_unmount(self):
            await asyncio.sleep(0.3)
            run.log_file.write_text("12:00:00 loading torch\n")
            await asyncio.sleep(0.6)

    async with Dashboard(store).run_test(size=LARGE) as pilot:
        await pilot.press("enter")
        await pilot.app.screen.mount(SlowToClose())
        await pilot.press("escape")
        await until(pilot, lambda: run.log_file.exists())
        await asyncio.sleep(0.7)
        assert pilot.app.is_running


@pytest.mark.parametrize("order", ["open quit", "quit open", "open close"])
async def test_nothing_cuts_short_a_screen_that_is_opening(store, order):
    invented_run(store, "one")
    app = Dashboard(store)
    async with app.run_test(size=LARGE):
        for step in order.split():  # with no pause in which the screen could get its widgets
            if step == "open":
                app.open_run(app.watcher.listings["one"])
            elif step == "close":
                app.screen.dismiss()
            else:
                await app.action_quit()
        await asyncio.sleep(0.5)
    assert not app.return_code


async def test_a_monkey_cannot_end_it(monkeypatch):
    """For a longer try: FSCIL_MONKEY_SECONDS=1200, and any FSCIL_MONKEY_SEED."""
    monkey = Monkey(fill_store(), int(os.environ.get("FSCIL_MONKEY_SEED", 0)))
    monkeypatch.setattr(Commands, "run", monkey.answer)
    deadline = time.monotonic() + float(os.environ.get("FSCIL_MONKEY_SECONDS", 0))
    await monkey.play()
    while time.monotonic() < deadline:
        await monkey.play()
    print(monkey.counts)
    assert len(monkey.counts) > 5  # it got to several screens


def start_in_a_terminal(**variables):
    """In a session of its own, so that closing the terminal sends no signal."""
    ours, theirs = pty.openpty()
    words = shlex.split(EXAMPLES["fscil dashboard"][0])[1:]
    process = subprocess.Popen(
        [sys.executable, "-m", "fscil_tui", *words],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env=os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **variables},
        start_new_session=True,
    )
    os.close(theirs)
    return ours, process


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 65536)


def test_it_ends_with_its_terminal():
    terminal, process = start_in_a_terminal()
    try:
        read_until(terminal, b"No runs yet")
        os.close(terminal)
        assert process.wait(20) == 129
    finally:
        process.kill()


def test_it_refuses_an_encoding_that_lacks_its_lines():
    terminal, process = start_in_a_terminal(PYTHONIOENCODING="latin-1")
    try:
        read_until(terminal, b"draws in UTF-8")
        assert process.wait(20) == 2
    finally:
        process.kill()
        os.close(terminal)
