"""Handing an object to worker processes, which map its large arrays instead of copying them."""

import io
import mmap
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

LEAST_SHARED_BYTES = 2**16
ALIGNMENT = 64


@dataclass(frozen=True)
class SharedPickle:
    """A file with an object's large arrays, and then the pickle of the rest."""

    path: Path
    spans: list[slice]

    @classmethod
    def write(cls, value: object, path: Path) -> "SharedPickle":
        spans = []
        with path.open("wb") as file:

            def append(data: bytes | memoryview) -> None:
                start = file.seek(-file.tell() % ALIGNMENT, 1)
                spans.append(slice(start, start + file.write(data)))

            def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
                if buffer.raw().nbytes < LEAST_SHARED_BYTES:
                    return True
                append(buffer.raw())
                return False

            _Pickler(rest := io.BytesIO(), protocol=5, buffer_callback=stays_in_pickle).dump(value)
            append(rest.getbuffer())
        return cls(path, spans)

    def load(self) -> Any:
        whole = np.memmap(self.path, mode="c").data  # a page is copied only if it is changed
        *arrays, rest = (whole[span] for span in self.spans)
        return pickle.loads(rest, buffers=arrays)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles an array that is mapped from a file, such as features.h5, as its place there."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap) and value.mode == "r":
            order = "F" if np.isfortran(value) else "C"
            return np.memmap, (value.filename, value.dtype, "r", value.offset, value.shape, order)
        return super().reducer_override(value)
