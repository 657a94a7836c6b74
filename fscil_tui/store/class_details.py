"""How each class fared in a result's last session."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.store import FORMAT, check_format


@dataclass(frozen=True)
class ClassDetails:
    names: list[str]
    sessions: Ints  # the session in which each class arrived
    confusion: Ints  # true class x predicted class
    relations: Floats  # cosines between the classes' embedded prototypes

    def write(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "ClassDetails":
        try:
            with path.open("rb") as raw, np.load(raw) as file:
                check_format(int(file["format"]), path)
                names = file["names"].tolist()
                return cls(names, file["sessions"], file["confusion"], file["relations"])
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"{path} is damaged ({error}); evaluate the run again") from None
