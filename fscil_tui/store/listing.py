"""A run at a glance, from its two small files."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fscil_tui.errors import InputError
from fscil_tui.store.records import Annotations, RunInfo, Status
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary

_LABEL = re.compile(r"(.+?)(?: \((.*)\))?(?:\+(taught))?(?: (validation))?")
_ON_IMAGES = re.compile(r"(?:^\w+/|incremental\.name=)(finetune|icarl|joint)(?: |$)")


@dataclass(frozen=True)
class Listing:
    """A run at a glance: what was asked for, and how far it is."""

    run: Run
    info: RunInfo | None  # None if the run is damaged
    status: Status

    @classmethod
    def of(cls, run: Run) -> "Listing":
        try:
            info, status = run.info(), run.status()
            if info.base_only and (number := run.headline_number()):
                status.accuracy = run.result(number).accuracy  # `eval` may have added the rest
            return cls(run, info, status)
        except InputError as error:
            return cls(run, None, Status(state="damaged", message=str(error)))

    @property
    def created(self) -> float:
        return self.info.created if self.info else 0.0

    @property
    def recipe(self) -> str:
        return f"{self.info.dataset}/{self.method}" if self.info else ""

    @property
    def dataset(self) -> str:
        return self._label()[0]

    @property
    def protocol(self) -> str:
        """Such as `standard`, `validation` or `1-shot`. Accuracies compare only within one."""
        return self._label()[1]

    @property
    def method(self) -> str:
        """With a classifier that trains on images, since that is what papers call the method."""
        if (info := self.info) is None:
            return ""
        # Earlier releases recorded only the words that were typed.
        typed = _ON_IMAGES.search(self.command) if info.method == "baseline" else None
        names = dict.fromkeys([info.method, info.on_images or (typed[1] if typed else info.method)])
        return "+".join(names).removeprefix("baseline+")

    @cached_property
    def annotations(self) -> Annotations:
        with suppress(InputError):
            return self.run.annotations()
        return Annotations()

    def _label(self) -> tuple[str, str]:
        if self.info is None:
            return "", ""
        found = _LABEL.fullmatch(self.info.dataset)
        dataset, *changes = found.groups() if found else [self.info.dataset]
        return dataset, ", ".join(filter(None, changes[::-1])).replace(") (", ", ") or "standard"

    @property
    def command(self) -> str:
        """The recipe and the overrides, as they were given."""
        return " ".join([self.info.source, *self.info.overrides]) if self.info else ""

    @property
    def why_untrained(self) -> str:
        """Empty if it trains, or may still do so."""
        if self.info is None or self.status.epochs or self.status.losses:
            return ""
        if self.info.imported:
            return "imported features"
        if self.info.method == "frozen":
            return "a frozen backbone"
        is_past_training = self.status.state == "done" or self.status.phase == "features"
        return "given weights" if is_past_training and not self.status.progress else ""

    @property
    def summary(self) -> Summary:
        accuracy = self.status.accuracy
        return Summary.of(accuracy, whole=self.status.state == "done" and len(accuracy) > 1)

    def headline(self) -> dict[str, float | None]:
        """The first, last and mean accuracy of the run's own result, once it has one."""
        summary = self.summary
        return {"first": summary.first, "last": summary.last, "mean": summary.mean}

    @cached_property
    def marks(self) -> list[str]:
        """Those of the run's own result. Only asking for them reads it."""
        with suppress(InputError):
            if number := self.run.headline_number():
                return self.run.result(number).marks
        return []
