"""What every data set offers to a recipe."""

from abc import abstractmethod
from dataclasses import replace

from pydantic import NonNegativeInt, PositiveInt

from fscil_tui.components import Component
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.folders import DataFolders
from fscil_tui.data.validation import VALIDATION, validation_split


class DataSource(Component):
    shot_seed: NonNegativeInt | None = None
    base_images: PositiveInt | None = None
    spare_images: NonNegativeInt | None = None
    hold_out: PositiveInt | None = None

    @property
    def title(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        """Results are compared with those of the same label."""
        return self.title + VALIDATION if self.hold_out else self.title

    @abstractmethod
    def read(self, folders: DataFolders) -> Benchmark:
        """All the images, with the data set's own assignment of them to sessions."""

    def keep_copy(self, folders: DataFolders) -> None:
        """Let later runs do without --data."""
        folders.remember()

    def load(self, folders: DataFolders) -> Benchmark:
        """The benchmark as this recipe asks for it."""
        benchmark = self.read(folders)
        if self.hold_out:
            benchmark = _for_validation(benchmark, self.hold_out)
        labels, sessions = benchmark.train_labels, benchmark.train_sessions
        if self.shot_seed is not None:
            sessions = protocol.redraw_shots(labels, sessions, self.shot_seed)
            benchmark = replace(benchmark, standard_shots=False)
        sessions = protocol.limit_per_class(labels, sessions, protocol.BASE, self.base_images)
        sessions = protocol.limit_per_class(labels, sessions, protocol.SPARE, self.spare_images)
        return replace(benchmark, train_sessions=sessions)


def _for_validation(benchmark: Benchmark, novel_classes: int) -> Benchmark:
    """The real novel classes and the real test images are left behind."""
    split = validation_split(benchmark.train_labels, benchmark.train_sessions, novel_classes)
    rows, sizes = split.test_rows, benchmark.train_sizes
    return replace(
        benchmark,
        class_names=benchmark.class_names[: split.classes],
        train_sessions=split.train_sessions,
        test_images=benchmark.train_images[rows],
        test_labels=benchmark.train_labels[rows],
        test_sizes=None if sizes is None else sizes[rows],
    )
