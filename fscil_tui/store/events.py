"""events.jsonl: one JSON object a line, only ever appended to."""

import json
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

from fscil_tui.migration import records as migration

Event = dict[str, Any]

MAIN_TERM = "classification"
_TRAIN = b'{"kind":"train"'  # how `EventWriter` starts such a line


def main_loss(losses: Mapping[str, float]) -> float:
    """Return the classification term, or else the sum. CTRL-FSCIL's other terms would hide it."""
    return losses.get(MAIN_TERM, sum(losses.values()))


class EventWriter:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        if self._file.tell():
            self._file.seek(-1, 2)
            if self._file.read(1) != b"\n":  # a killed writer left half a line
                self._file.write(b"\n")

    def write(self, event: Event) -> None:
        self._file.write(json.dumps(event, separators=(",", ":")).encode() + b"\n")

    def close(self) -> None:
        self._file.close()


class EventTail:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self.behind = False

    def unread_bytes(self) -> int:
        try:
            return max(0, self._path.stat().st_size - self._offset)
        except OSError:
            return 0

    def read(self, max_bytes: int = -1, train_stride: int = 1) -> list[Event]:
        """Return the new events, holding back an unfinished last line.

        Only one in `train_stride` train events is decoded, counting back from the last line.
        """
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                lines = file.readlines(max_bytes)
                self.behind = bool(file.read(1))
        except OSError:
            self.behind = False
            return []
        if lines and not lines[-1].endswith(b"\n"):
            lines.pop()
        self._offset += sum(map(len, lines))
        if train_stride > 1:
            is_kept = [not line.startswith(_TRAIN) for line in lines]
            is_kept[::-train_stride] = [True] * len(is_kept[::-train_stride])
            lines = list(compress(lines, is_kept))
        return [event for event in map(_decode, lines) if event is not None]


def _decode(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return migration.event(event) if isinstance(event, dict) and "kind" in event else None
