"""A run at a glance, from its two small files. Its result is read only when asked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from fscil_tui.errors import InputError
from fscil_tui.store.marks import Mark
from fscil_tui.store.records import Annotations, Result, RunInfo, Status
from fscil_tui.store.run import Run
from fscil_tui.store.summary import Summary


@dataclass(frozen=True)
class Listing:
    run: Run
    info: RunInfo | None  # None if the run is damaged
    status: Status
    number: int | None = field(default=None, kw_only=True)  # a result to show, if not its own

    @classmethod
    def of(cls, run: Run) -> "Listing":
        try:
            return cls(run, run.info(), run.status())
        except InputError as error:
            return cls(run, None, Status(state="damaged", message=str(error)))

    @property
    def reference(self) -> str:
        """The name that commands take for this row."""
        return self.run.name

    @property
    def result_reference(self) -> str:
        return f"{self.run.name}@{self.number}" if self.number else self.run.name

    @cached_property
    def results(self) -> list["ResultListing"]:
        numbers = self.run.result_numbers()
        return [ResultListing(self.run, self.info, self.status, number=each) for each in numbers]

    @property
    def created(self) -> float:
        return self.info.created if self.info else 0.0

    @property
    def recipe(self) -> str:
        return f"{self.info.setting.label()}/{self.method}" if self.info else ""

    @property
    def dataset(self) -> str:
        return self.info.setting.dataset if self.info else ""

    @cached_property
    def protocol(self) -> str:
        return self.info.setting.protocol_words() if self.info else ""

    @property
    def method(self) -> str:
        """The method, with any classifier that trains on images, as papers name it."""
        if (info := self.info) is None:
            return ""
        if info.on_images in (None, info.method):
            return info.method
        return (
            str(info.on_images) if info.method == "baseline" else f"{info.method}+{info.on_images}"
        )

    @cached_property
    def annotations(self) -> Annotations:
        with suppress(InputError):
            return self.run.annotations()
        return Annotations()

    @property
    def command(self) -> str:
        """The recipe and the overrides, as they were given."""
        return " ".join([self.info.source, *self.info.overrides]) if self.info else ""

    @property
    def why_untrained(self) -> str:
        """What the run uses in place of base training. Empty if it trains, or may yet."""
        if self.info is None or self.status.epochs or self.status.losses:
            return ""
        if self.info.imported:
            return "imported features"
        if not self.info.trains:
            return "a frozen backbone"
        if self.info.model_from:
            return f"the model of {self.info.model_from.run}"
        is_past_training = self.status.state == "done" or self.status.phase == "features"
        return "given weights" if is_past_training and not self.status.progress else ""

    @cached_property
    def result(self) -> Result | None:
        """The result `number`, or else the run's own."""
        with suppress(InputError):
            if number := self.number or self.run.headline_number():
                return self.run.result(number)
        return None

    @property
    def accuracy(self) -> Sequence[float]:
        """Each session's accuracy, or those so far in an unfinished run."""
        so_far = () if self.status.state == "done" else self.status.accuracy
        return self.result.accuracy if self.result else so_far

    @property
    def summary(self) -> Summary:
        return self.result.summary if self.result else Summary.of(self.accuracy, whole=False)

    def headline(self) -> dict[str, float | None]:
        """Return the first, last and mean accuracy."""
        summary = self.summary
        return {"first": summary.first, "last": summary.last, "mean": summary.mean}

    @property
    def marks(self) -> list[Mark]:
        return self.result.marks if self.result else []

    @property
    def caveats(self) -> str:
        """Why its result does not compare with others. A method's own settings are no reason."""
        return "; ".join(str(mark) for mark in self.marks if mark.is_caveat)


@dataclass(frozen=True)
class ResultListing(Listing):
    """One of a run's results, which a list shows beneath the run."""

    @property
    def reference(self) -> str:
        return self.result_reference
