import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.screen import Screen

from fscil_tui.dashboard.closing import is_open
from fscil_tui.dashboard.commands import Commands, Finished
from fscil_tui.dashboard.screens.base import BaseScreen
from fscil_tui.dashboard.screens.run_actions import RunActions
from fscil_tui.dashboard.screens.runs import RunsScreen
from fscil_tui.dashboard.watcher import StoreWatcher
from fscil_tui.errors import InputError, explained
from fscil_tui.report.warning_handler import showing_warnings
from fscil_tui.store.listing import Listing
from fscil_tui.store.store import Store

POLL_SECONDS = 0.5
Arguments = Sequence[str]


class Dashboard(App[None]):
    """The Textual app, which polls the store and leaves every change to a `fscil` process."""

    TITLE = "fscil"
    CSS_PATH = "dashboard.tcss"
    ENABLE_COMMAND_PALETTE = False  # quick keys crash it, and Help lists the same
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help", tooltip="Show the keys"),
        Binding("q", "quit", "Quit", tooltip="Quit; runs go on"),
        Binding("t", "toggle_dark", "Light or dark theme", show=False),
    ]

    def __init__(
        self, store: Store, data: Path | None = None, plugins: Sequence[Path] = ()
    ) -> None:
        super().__init__()
        self.store, self.commands = store, Commands(store, data, plugins)
        self.watcher = StoreWatcher(store)
        self.watcher.poll()
        self._runs = RunsScreen()
        self._poll_error = ""
        self._leaving = False
        self._while_open = ExitStack()
        self.animation_level = "none"  # animations cost keys their turn, and smear over SSH

    def get_default_screen(self) -> Screen[None]:
        return self._runs

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self.poll)
        warn = partial(self.notify, severity="warning", timeout=12, markup=False)
        self._while_open.enter_context(showing_warnings(lru_cache(1)(warn)))  # not twice in a row

    def on_unmount(self) -> None:
        self._while_open.close()

    async def run_action(self, *arguments: Any, **options: Any) -> bool:
        """Run a key's action once the screen that an earlier key opened has its widgets."""
        await self._until_mounted()
        return self.is_running and await super().run_action(*arguments, **options)

    def push_screen(self, *arguments: Any, **options: Any) -> Any:
        """Open a screen, except while quitting, when Textual would mount it without its widgets."""
        return AwaitComplete() if self._leaving else super().push_screen(*arguments, **options)

    async def _until_mounted(self) -> None:
        while self.is_running and not all(screen.is_mounted for screen in self.screen_stack):
            await asyncio.sleep(0.005)

    def poll(self) -> None:
        if not self.is_running:  # the timer outlives the widgets while the app closes
            return
        screen = self.screen
        try:
            changed, poll_error = self.watcher.poll(), ""
        except OSError as error:  # a network disk may come back, so the last view stays
            changed, poll_error = False, explained(error)
        if poll_error and poll_error != self._poll_error:
            self.notify(poll_error, severity="error", timeout=12, markup=False)
        self._poll_error = poll_error
        if changed and isinstance(screen, BaseScreen) and screen.is_mounted:
            screen.store_changed()

    def reload_plugins(self) -> None:
        """Load the plug-in files again, since they may have been edited since the start."""
        from fscil_tui import plugins

        for path in self.commands.plugins:
            try:
                plugins.load(path)
            except InputError as error:
                self.notify(str(error), severity="error", timeout=12, markup=False)

    def open_run(self, listing: Listing) -> None:
        from fscil_tui.dashboard.screens.run import RunScreen

        self.push_screen(RunScreen(listing))

    def open_classes(self, reference: str) -> None:
        from fscil_tui.dashboard.screens.classes import ClassesScreen

        try:
            run, number = self.store.find_finished(reference)
            self.push_screen(ClassesScreen(reference, run.details(number)))
        except InputError as error:
            self.notify(str(error), severity="error", markup=False)

    async def run_command(self, arguments: Arguments, runner: Commands | None = None) -> Finished:
        finished = await (runner or self.commands).run(arguments)
        if not finished.succeeded:
            self._show_failure(finished)
        self.poll()
        return finished

    def _show_failure(self, finished: Finished) -> None:
        self.notify(finished.cause[:600], severity="error", timeout=12, markup=False)

    def run_commands(self, commands: Sequence[Arguments]) -> None:
        for arguments in commands:
            self.notify(self.commands.spelled(arguments), timeout=2, markup=False)
            self.run_worker(self.run_command(arguments))

    def ask_then_run(self, question: str, verb: str, commands: Sequence[Arguments]) -> None:
        from fscil_tui.dashboard.screens.dialogs import Confirm

        dialog = Confirm(question, self.commands.spelled(commands[0])[:200], verb)
        self.push_screen(dialog, lambda yes: self.run_commands(commands) if yes else None)

    @work(group="launch")
    async def launch(
        self,
        commands: Sequence[Arguments],
        runner: Commands | None = None,
        tell_form: Callable[[Finished], bool] = lambda finished: False,
    ) -> None:
        """Run the commands one by one, so that they queue in order, and open a single new run.

        `tell_form` gets the first one's outcome, and returns whether an open form has shown it.
        """
        runner, earlier = runner or self.commands, self._runs.listed()
        finished = await runner.run(commands[0])
        self.poll()
        if not (tell_form(finished) or finished.succeeded):
            self._show_failure(finished)
        if not finished.succeeded:
            return
        self.notify(runner.spelled(commands[0]), timeout=2, markup=False)
        if is_open(self._runs) and not self._leaving and commands[0][0] != "tag":
            self._runs.point_at_new(earlier)
            run = self.watcher.listings.get(finished.output) if len(commands) == 1 else None
            if run and isinstance(self.screen, RunActions):
                if self.screen is not self._runs:  # it was launched from another run's screen
                    self.screen.dismiss()
                self.open_run(run)
        for arguments in commands[1:]:
            await self.run_command(arguments, runner)

    @work
    async def launch_suite(self, arguments: Arguments, runner: Commands) -> None:
        """Time the suite on this machine, and launch it if the user accepts that time."""
        from fscil_tui.dashboard.screens.dialogs import Confirm
        from fscil_tui.reproduction.expected_time import ExpectedTime

        self.notify(f"timing {arguments[1]}, which first fetches any missing data…", markup=False)
        finished = await self.run_command([*arguments, "--dry-run", "--json"], runner)
        if finished.succeeded:
            lines = ExpectedTime(**json.loads(finished.output)["expected"]).words().splitlines()
            command = [*arguments, "--detach"]
            question = "\n".join([f"Launch {arguments[1]}?", *lines[:6]])
            dialog = Confirm(question, runner.spelled(command), "Launch")
            if await self.push_screen_wait(dialog):
                self.launch([command], runner)

    async def action_quit(self) -> None:
        self._leaving = True
        if launching := [worker for worker in self.workers if worker.group == "launch"]:
            await self.workers.wait_for_complete(launching)
        await self._until_mounted()
        self.exit()

    def action_help(self) -> None:
        from fscil_tui.dashboard.screens.dialogs import Help

        self.push_screen(Help(self.screen))
