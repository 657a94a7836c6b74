import asyncio
import time

SMALL, LARGE = (80, 24), (200, 60)


def visible(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(pilot, condition, seconds=120):
    """`condition` is a callable, or text that must appear on the screen."""
    met = condition if callable(condition) else lambda: condition in visible(pilot.app)
    deadline = time.monotonic() + (seconds if callable(condition) else 30)
    while not met():
        assert time.monotonic() < deadline, visible(pilot.app)
        await asyncio.sleep(0.1)
    await pilot.pause()
