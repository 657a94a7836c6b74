"""What a result was tested on, as a record. The labels of tables are made from it."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict

# The keys of the protocol that a setting has fields for, or whose effect it records.
SETTING_KEYS = {
    *(f"data.{key}" for key in ("base_classes", "way", "shot", "base_shot", "class_seed")),
    *("data.class_order", "data.class_shuffle", "data.sessions_from", "data.hold_out"),
    *("features.transductive", "incremental.transductive", "incremental.unlabelled"),
}


class Tested(BaseModel):
    """The sessions and the test images that were scored. A blank digest is unknown.

    Attributes:
        ways: The number of classes in each session after the base one.
        shots: The number of images of each novel class.
        classes: A digest of the names of each session's classes.
        test_set: A digest of the test images' pixels, at their own size and in any order.
        regrouped: Whether `eval` gave the run other ways or shots than its own.
        shuffled: Whether `eval` drew the order of the novel classes.
    """

    model_config = ConfigDict(frozen=True)

    base_classes: int
    ways: tuple[int, ...]
    shots: tuple[int, ...]
    test_images: int
    classes: str = ""
    test_set: str = ""
    regrouped: bool = False
    shuffled: bool = False

    @property
    def way(self) -> int | None:
        """The classes per session, or None if they vary. The last session may be smaller."""
        return self.ways[0] if {*self.ways[:-1], max(self.ways)} == {self.ways[0]} else None

    @property
    def shot(self) -> int | None:
        """Return the number of shots if all novel classes have the same, or else None."""
        return self.shots[0] if len(set(self.shots)) == 1 else None

    def sessions_words(self) -> str:
        """Return text such as '5-way 5-shot'."""
        return f"{self.way or _span(self.ways)}-way {self.shot or _span(self.shots)}-shot"

    def sizes_words(self) -> str:
        """Return text such as '60+40 classes, 5-way 5-shot, 10,000 test images'."""
        novel = f"+{len(self.shots)} classes, {self.sessions_words()}" if self.ways else " classes"
        return f"{self.base_classes}{novel}, {self.test_images:,} test images"


class Setting(BaseModel):
    """A data set under a protocol. A run has the planned part, and each result the whole.

    The fields from `base_classes` to `shuffled` are set where a recipe changes the data set's own.

    Attributes:
        dataset: Such as `cifar100` or `folder:birds`. It is a name, whatever words it holds.
        altered: A digest of the copy, if it does not have the original images.
        base_list: A digest of the base classes' names, if those were listed.
        validation: Whether it was scored on training images, and on no real test image.
        transductive: Whether a test image's scores may depend on other test images.
        unlabelled: The unlabelled images of each novel class. None for some unknown number.
        other_keys: Any other key of the protocol that was changed, such as a plug-in's.
        details: Further words, which set its table apart from another of the same label.
    """

    model_config = ConfigDict(frozen=True)

    dataset: str = ""
    altered: str | None = None
    base_classes: int | None = None
    base_list: str | None = None
    base_shot: int | None = None
    sessions_from: str | None = None
    way: tuple[int, ...] = ()
    shot: tuple[int, ...] = ()
    shuffled: bool = False
    taught: bool = False
    validation: bool = False
    transductive: bool = False
    unlabelled: int | None = 0
    other_keys: dict[str, str] = {}
    details: tuple[str, ...] = ()
    tested: Tested | None = None

    def changes(self) -> list[str]:
        """List how the recipe rearranged the data set."""
        listed = f" {self.base_list}" if self.base_list else ""
        texts = {
            f"{self.base_classes} base classes{listed}": self.base_classes,
            f"{self.base_shot}-shot base session": self.base_shot,
            f"sessions from {self.sessions_from}": self.sessions_from,
            f"{'/'.join(map(str, self.way))}-way": self.way,
            f"{'/'.join(map(str, self.shot))}-shot": self.shot,
            "shuffled classes": self.shuffled,
        }
        return [text for text, applies in texts.items() if applies] + list(self.details)

    def key_words(self) -> tuple[str, ...]:
        """Return each of `other_keys` as 'KEY=VALUE', sorted."""
        return tuple(f"{key}={value}" for key, value in sorted(self.other_keys.items()))

    def protocol_words(self) -> str:
        """Name the protocol briefly, such as `standard`, `validation` or `1-shot`."""
        flags = {"validation": self.validation, "taught": self.taught}
        flags["transductive"] = self.transductive
        copy = [f"altered copy {self.altered}"] if self.altered else []
        return ", ".join([*filter(flags.get, flags), *copy, *self.changes()]) or "standard"

    def label(self, name: str | None = None) -> str:
        """Return what tables call it, with `name` in place of the data set's."""
        label = name or self.dataset
        label += f" (altered copy {self.altered})" if self.altered else ""
        label += f" ({', '.join(changes)})" if (changes := self.changes()) else ""
        label += "+taught" * self.taught + " validation" * self.validation
        if tested := self.tested:
            label += f" {tested.sessions_words()}" if tested.regrouped else ""
            label += ", shuffled novel classes" * tested.shuffled
        label += ", transductive" * self.transductive + ", semi-supervised" * (self.unlabelled != 0)
        return label + (f" with {self.unlabelled} unlabelled a class" if self.unlabelled else "")

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts)} to {max(counts)}"
