"""Small pieces of styled text that several screens show."""

from collections.abc import Sequence

from rich.text import Text

from fscil_tui.dashboard.colours import MUTED, STATES
from fscil_tui.store.records import State

LEVELS = "▁▂▃▄▅▆▇"  # a full block would touch the row above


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
