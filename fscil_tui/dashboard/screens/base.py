"""What the screens share: a title line, a footer, and panes that become tabs when room is short."""

from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Static, Tab, Tabs

if TYPE_CHECKING:
    from fscil_tui.dashboard.app import Dashboard

LARGE = (140, 40)
BACK = Binding("escape", "app.pop_screen", "Back")


class BaseScreen(Screen[None]):
    HEADING: ClassVar[str]

    @property
    def dashboard(self) -> "Dashboard":
        return cast("Dashboard", self.app)

    def compose(self) -> ComposeResult:
        yield Static(self._title_line(""), id="title")
        yield from self.body()
        yield Footer(compact=self.app.size.width < 100, show_command_palette=False)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def store_changed(self) -> None:
        """Called while the screen is in view, and when it comes back into view."""

    def on_screen_resume(self) -> None:
        if not self.dashboard.leaving:  # a screen opened while quitting has no widgets
            self.store_changed()

    def set_subject(self, subject: str | Text) -> None:
        self.query_one("#title", Static).update(self._title_line(subject), layout=False)

    def _title_line(self, subject: str | Text) -> Text:
        return Text.assemble((" fscil ", "bold reverse"), (f" {self.HEADING}  ", "bold"), subject)


class PanedScreen(BaseScreen):
    """A small terminal shows one pane at a time. A large one shows OVERVIEW under the first tab."""

    PANES: ClassVar[dict[str, str]]  # titles by widget id
    OVERVIEW: ClassVar[tuple[str, ...]]
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(n), f"pane({n})", f"Tab {n}", show=False) for n in range(1, 5)),
        Binding("right,l", "step_pane(1)", "Next tab", show=False),
        Binding("left,h", "step_pane(-1)", "Previous tab", show=False),
    ]

    def tabs(self) -> Tabs:
        titled = enumerate(self.PANES.items(), 1)
        tabs = Tabs(*(Tab(f"{n} {title}", id=f"tab-{pane}") for n, (pane, title) in titled))
        tabs.can_focus = False
        return tabs

    @property
    def pane(self) -> str:
        return self.query_one(Tabs).active.removeprefix("tab-") or next(iter(self.PANES))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "pane" or cast(int, parameters[0]) <= len(self.PANES)

    def action_pane(self, number: int) -> None:
        self.query_one(Tabs).active = f"tab-{list(self.PANES)[number - 1]}"

    def action_step_pane(self, step: int) -> None:
        self.action_pane((list(self.PANES).index(self.pane) + step) % len(self.PANES) + 1)

    def on_resize(self) -> None:
        self.show_panes()

    @on(Tabs.TabActivated)
    def show_panes(self) -> None:
        first = next(iter(self.PANES))
        large = self.app.size.width >= LARGE[0] and self.app.size.height >= LARGE[1]
        overview = large and self.pane == first
        self.query_one(
            f"#tab-{first}", Tab
        ).label = f"1 {'Overview' if large else self.PANES[first]}"
        self.set_class(overview, "overview")
        for pane in self.PANES:
            self.query_one(f"#{pane}").display = pane in (
                self.OVERVIEW if overview else [self.pane]
            )
        shown = self.query_one(f"#{self.pane}").walk_children(with_self=True)
        self.set_focus(next((w for w in self.focus_chain if w in shown), None))
