from pathlib import Path

from textual import events, on
from textual.widgets import Log

from fscil_tui.dashboard.closing import after_paint

LAST_BYTES = 32 * 1024


class LogTail(Log):
    """The end of a run's log, following it as it grows."""

    def __init__(self, path: Path, id: str) -> None:
        super().__init__(max_lines=2000, id=id)
        self._path, self._offset = path, 0

    @on(events.Show)
    @on(events.Resize)
    def show_the_end(self) -> None:
        self.scroll_end(animate=False, x_axis=False)

    def follow(self) -> None:
        try:
            with self._path.open("rb") as file:
                if (start := file.seek(0, 2) - LAST_BYTES) > self._offset:
                    file.seek(start)
                    self._offset = start + len(file.readline())
                file.seek(self._offset)
                whole_lines = file.read().rpartition(b"\n")[0]
        except OSError:
            return
        if whole_lines:
            if not self._offset:
                after_paint(self, self.show_the_end)
            self._offset += len(whole_lines) + 1
            self.write_lines(whole_lines.decode(errors="replace").splitlines())
