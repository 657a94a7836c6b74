"""Checking that this machine can run recipes: its software, its devices and its data."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One line of `fscil doctor`: what was checked, how it went, and what to do."""

    subject: str
    state: Literal["ok", "note", "problem"]
    text: str
    hint: str = ""
    details: dict[str, object] = field(default_factory=dict)  # for a bug report; only in JSON
