"""images.json: the file of each of a run's images, by the ids of features.h5."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import Field

from fscil_tui.data.benchmark import ImageFiles
from fscil_tui.files import write_json
from fscil_tui.store.records import Record
from fscil_tui.store.run import Run


class ImagePaths(Record):
    train: dict[int, str] = Field(default_factory=dict)
    test: dict[int, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, files: ImageFiles) -> Self:
        return cls().extended(dict(enumerate(files.train)), dict(enumerate(files.test)))

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return cls.read(run.images_file) if run.images_file.exists() else cls()

    def extended(self, train: Mapping[int, Path], test: Mapping[int, Path]) -> Self:
        return self.model_copy(
            update={"train": self.train | _absolute(train), "test": self.test | _absolute(test)}
        )

    def keep(self, run: Run) -> None:
        write_json(run.images_file, self.model_dump())  # pydantic's JSON takes only UTF-8 names


def _absolute(files: Mapping[int, Path]) -> dict[int, str]:
    return {number: os.path.abspath(file) for number, file in files.items()}
