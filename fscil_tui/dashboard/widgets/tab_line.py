from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.widgets import Static


class TabLine(Static):
    """A line of tabs. Textual's own Tabs takes several refreshes to switch."""

    def show(self, titles: Sequence[str], active: int) -> None:
        line = Text()
        for index, title in enumerate(titles):
            look = Style(bold=True, reverse=True) if index == active else Style()
            line.append(
                f" {index + 1} {title} ", look + Style.on(click=f"screen.pane({index + 1})")
            )
            line.append(" ")
        self.update(line, layout=False)
