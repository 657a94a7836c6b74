"""Colours that read on both light and dark backgrounds, and marks for when there are none."""

from fscil_tui.store.records import RunInfo, State

SERIES = ("#2f9be8", "#e8820c", "#22a884", "#d45aa6", "#9078f0", "#b39700", "#e5604d", "#1aa5b8")
MARKERS = "●◆■▲▼★✚✖"
MUTED = "#8a8f98"
GOOD, BAD = "#2da44e", "#e5484d"

STATES: dict[State, tuple[str, str]] = {
    "queued": ("◌", "#b39700"),
    "running": ("▶", "#2f9be8"),
    "stopped": ("■", "#e8820c"),
    "failed": ("✗", BAD),
    "died": ("†", BAD),
    "done": ("✓", GOOD),
    "damaged": ("?", BAD),
}


def run_colour(info: RunInfo | None) -> str:
    return SERIES[info.ordinal % len(SERIES)] if info else MUTED
