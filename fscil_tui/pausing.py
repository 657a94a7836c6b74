"""Long work is a generator that pauses often, so that one process can carry several runs."""

from collections.abc import Generator
from typing import TypeVar

Outcome = TypeVar("Outcome")


def finish(steps: Generator[None, None, Outcome]) -> Outcome:
    """Run a generator to its end, and return its return value."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
