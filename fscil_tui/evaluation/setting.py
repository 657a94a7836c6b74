"""What a result was tested on. Results share a table only if this is the same."""

from dataclasses import dataclass, replace

from fscil_tui.data.facts import BENCHMARKS
from fscil_tui.data.protocol import ProtocolSizes
from fscil_tui.data.validation import VALIDATION
from fscil_tui.store.records import Result, RunInfo


@dataclass(frozen=True)
class Setting:
    dataset: str
    validation: bool = False  # no real test image was used
    way: int | None = None  # these two only if `eval` changed either
    shot: int | None = None
    sizes: ProtocolSizes | None = None  # only where the data set's name does not settle them

    @classmethod
    def of_run(cls, info: RunInfo, sizes: ProtocolSizes | None = None) -> "Setting":
        # The store and exported features hold the label, so it is taken apart here, once.
        dataset = info.dataset.removesuffix(VALIDATION)
        validation = dataset != info.dataset
        if dataset in BENCHMARKS and (validation or sizes == BENCHMARKS[dataset].sizes):
            sizes = None
        return cls(dataset, validation, sizes=sizes)

    def of_result(self, result: Result) -> "Setting":
        validation = self.validation or bool(result.hold_out)
        return replace(self, validation=validation, way=result.way, shot=result.shot)

    def label(self, *, with_sizes: bool = False) -> str:
        """Features that borrow a benchmark's name without its sizes never get its bare label."""
        label = self.dataset
        if self.sizes and (with_sizes or self.dataset in BENCHMARKS):
            label += f" ({self.sizes.words()})"
        if self.validation:
            label += VALIDATION
        return f"{label} {self.way}-way {self.shot}-shot" if self.way else label
