"""Colours for light and dark backgrounds, markers for none, and small pieces of styled text."""

from collections.abc import Sequence

from rich.text import Text

from fscil_tui.store.records import RunInfo, State

# Neighbours, the last and the first too, are far apart in hue.
SERIES = ("#2f9be8", "#e8820c", "#22a884", "#d45aa6", "#b39700", "#9078f0", "#1aa5b8", "#e5604d")
MARKERS = "●◆■▲▼★✚✖"
MUTED = "#8a8f98"
LEVELS = "▁▂▃▄▅▆▇"  # a full block would touch the row above
GOOD, WARNING, BAD = "#2da44e", "#b39700", "#e5484d"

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


def told_apart(colours: Sequence[str]) -> list[str]:
    """Replace each repeated colour with an unused one of SERIES, while there is one."""
    free = iter(each for each in SERIES if each not in colours)
    return [c if c not in colours[:place] else next(free, c) for place, c in enumerate(colours)]


def state_text(state: State) -> Text:
    icon, colour = STATES[state]
    return Text(f"{icon} {state}", colour)


def bar(share: float, width: int, colour: str) -> Text:
    filled = round(max(0.0, min(1.0, share)) * width)
    return Text.assemble(("━" * filled, colour), ("┄" * (width - filled), MUTED))


def sparkline(values: Sequence[float], width: int) -> str:
    if not values:
        return ""
    shown = (
        [values[i * len(values) // width] for i in range(width)] if len(values) > width else values
    )
    low, span = min(shown), max(shown) - min(shown)
    scale = (len(LEVELS) - 1) / span if 1e-12 < span < 1e12 else 0
    return "".join(LEVELS[round((value - low) * scale) if scale else 0] for value in shown)
