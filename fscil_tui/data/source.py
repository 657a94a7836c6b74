"""What every data set offers to a recipe."""

from abc import abstractmethod
from dataclasses import replace

from pydantic import NonNegativeInt, PositiveInt

from fscil_tui.components import Component
from fscil_tui.data import protocol
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.folders import DataFolders


class DataSource(Component):
    shot_seed: NonNegativeInt | None = None
    base_images: PositiveInt | None = None
    spare_images: NonNegativeInt | None = None

    @property
    def label(self) -> str:
        """Results are compared with those of the same label."""
        return self.name

    @abstractmethod
    def read(self, folders: DataFolders) -> Benchmark:
        """All the images, with the data set's own assignment of them to sessions."""

    def keep_copy(self, folders: DataFolders) -> None:
        """Let later runs do without --data."""
        folders.remember()

    def load(self, folders: DataFolders) -> Benchmark:
        """The benchmark as this recipe asks for it."""
        benchmark = self.read(folders)
        labels, sessions = benchmark.train_labels, benchmark.train_sessions
        if self.shot_seed is not None:
            sessions = protocol.redraw_shots(labels, sessions, self.shot_seed)
            benchmark = replace(benchmark, standard_shots=False)
        sessions = protocol.limit_per_class(labels, sessions, protocol.BASE, self.base_images)
        sessions = protocol.limit_per_class(labels, sessions, protocol.SPARE, self.spare_images)
        return replace(benchmark, train_sessions=sessions)
