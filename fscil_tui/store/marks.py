"""A mark: one way in which a result departs from a standard recipe."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from fscil_tui.components import Role
from fscil_tui.setting import SETTING_KEYS

# The marks that are no recipe key, with their roles and texts.
FACTS = {
    "taught": (Role.PROTOCOL, "taught from {}"),
    "altered": (Role.PROTOCOL, "not the original images"),
    "shots": (Role.BUDGET, "other shots"),
    "replay": (Role.BUDGET, "replays {} images of each earlier class"),
    "reference": (Role.BUDGET, "reference weights, not trained here"),
    "checkpoint": (Role.BUDGET, "weights from {}, not trained here"),
    "edited": (Role.BUDGET, "the {}'s code changed during the run"),
    "revision": (Role.BUDGET, "trained before a fault in the method was fixed"),
    "own": (Role.METHOD, "own recipe"),
    "imported": (Role.METHOD, "imported features"),
    "unknown": (Role.BUDGET, "{}"),
}
# A paper's method is its loss, the features that it takes of an image, and its classifier.
METHOD_SECTIONS = ("method.", "features.", "incremental.")


class Mark(BaseModel):
    """A recipe key with its value and the standard's, as YAML spells them; or one of FACTS."""

    model_config = ConfigDict(frozen=True)

    key: str
    role: Role
    value: str = ""
    standard: str | None = None

    @classmethod
    def of_fact(cls, key: str, value: object = "") -> "Mark":
        """Make the mark for a departure that is no recipe key, but one of `FACTS`."""
        return cls(key=key, role=FACTS[key][0], value=str(value))

    @property
    def is_caveat(self) -> bool:
        """Whether a reader must be told of it, beyond what the table's title says."""
        return self.role in (Role.PROTOCOL, Role.BUDGET) and self.key not in SETTING_KEYS

    def __str__(self) -> str:
        if self.key in FACTS:
            return FACTS[self.key][1].format(self.value)
        if self.key == "train.epochs" and self.standard:
            more_or_fewer = "fewer" if int(self.value) < int(self.standard) else "more"
            return f"{more_or_fewer} epochs ({self.value} of {self.standard})"
        return f"{self.key}={self.value}"


def is_variant(marks: Iterable[Mark]) -> bool:
    """Whether a result changes its paper's method, so that the paper's row is not its own.

    A recipe without a standard, such as a plug-in's, is marked against another method's.
    """
    keys = [mark.key for mark in marks]
    return "own" not in keys and any(key.startswith(METHOD_SECTIONS) for key in keys)


def other_protocol_keys(marks: Iterable[Mark]) -> dict[str, str]:
    """Return the changed protocol keys that `Setting` has no field for."""
    of_protocol = (each for each in marks if each.role is Role.PROTOCOL and each.key not in FACTS)
    return {each.key: each.value for each in of_protocol if each.is_caveat}
