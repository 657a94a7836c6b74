"""What the screens share: a title line, a footer, and panes that become tabs when room is short."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static

from fscil_tui.dashboard.closing import ClosesOnce
from fscil_tui.dashboard.widgets.tab_line import TabLine

if TYPE_CHECKING:
    from fscil_tui.dashboard.app import Dashboard

LARGE = (140, 40)
BACK = Binding("escape", "dismiss", "Back")


class BaseScreen(ClosesOnce[None]):
    """A screen with a title line and a footer around `body`."""

    HEADING: ClassVar[str]

    @property
    def dashboard(self) -> "Dashboard":
        return cast("Dashboard", self.app)

    def compose(self) -> ComposeResult:
        yield Static(self._title_line(""), id="title")
        yield from self.body()
        yield Footer(compact=self.app.size.width < 160)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def store_changed(self) -> None:
        """Update from the store. Called while the screen is in view, and when it comes back."""

    def on_screen_resume(self) -> None:
        self.store_changed()

    def set_subject(self, subject: str | Text) -> None:
        self.query_one("#title", Static).update(self._title_line(subject), layout=False)

    def _title_line(self, subject: str | Text) -> Text:
        return Text.assemble((" fscil ", "bold reverse"), (f" {self.HEADING}  ", "bold"), subject)


class PanedScreen(BaseScreen):
    """A screen of tabbed panes. On a large terminal, the first tab shows all of OVERVIEW."""

    PANES: ClassVar[dict[str, str]]  # titles by widget id
    OVERVIEW: ClassVar[tuple[str, ...]]
    OVERVIEW_LAYOUT: ClassVar[str] = "grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(n), f"pane({n})", f"Tab {n}", show=False) for n in range(1, 6)),
        Binding("right,l", "step_pane(1)", "Next tab", show=False),
        Binding("left,h", "step_pane(-1)", "Previous tab", show=False),
    ]

    _active = 0

    @property
    def pane(self) -> str:
        return list(self.PANES)[self._active]

    def panes_shown(self, *, large: bool) -> Sequence[str]:
        """Return the ids of the panes to show. The first gets the focus."""
        if large and self._active == 0:
            return [self.pane, *(pane for pane in self.OVERVIEW if pane != self.pane)]
        return [self.pane]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "pane" or cast(int, parameters[0]) <= len(self.PANES)

    def action_pane(self, number: int) -> None:
        self._active = number - 1
        self._show_panes()

    def action_step_pane(self, step: int) -> None:
        self.action_pane((self._active + step) % len(self.PANES) + 1)

    @on(events.Mount)
    @on(events.Resize)
    def _show_panes(self) -> None:
        large = self.app.size.width >= LARGE[0] and self.app.size.height >= LARGE[1]
        (first, *others), ids = self.PANES.values(), self.panes_shown(large=large)
        self.query_one(TabLine).show(["Overview" if large else first, *others], self._active)
        # Restyling is slow, so classes follow the size, and a tab only shows and hides.
        self.set_class(large, "large")
        panes = self.query_one("#panes")
        panes.styles.layout = self.OVERVIEW_LAYOUT if large and len(ids) > 1 else "vertical"
        for pane in panes.children:
            pane.display = pane.id in ids
        shown = self.query_one(f"#{ids[0]}").walk_children(with_self=True)
        if self.focused not in shown:
            self.set_focus(next((widget for widget in self.focus_chain if widget in shown), None))
