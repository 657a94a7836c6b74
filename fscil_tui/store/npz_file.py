"""An .npz file as named arrays. It is data only: nothing in it is unpickled."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fscil_tui.errors import InputError
from fscil_tui.files import replacing

Arrays = dict[str, NDArray[Any]]

MAX_BYTES = 16 * 2**30


def read_npz(path: Path) -> Arrays:
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            assert file.zip is not None
            if any(name.endswith("/data.pkl") for name in file.zip.namelist()):
                raise InputError(
                    f"{path} was written by torch.save, and is no .npz file. Write one with "
                    "numpy.savez(FILE, **{name: tensor.numpy() for name, tensor in saved.items()})"
                )
            if sum(member.file_size for member in file.zip.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
            return {key: _read_array(file, key, path) for key in file.files}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a whole .npz file ({error}); write one with numpy.savez"
        ) from None


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _read_array(file: Mapping[str, Any], key: str, path: Path) -> NDArray[Any]:
    try:
        return np.asarray(file[key])
    except (ValueError, MemoryError, TokenError) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path}: {key} holds pickled Python objects, which could run code. Save it as an "
                "array of numbers or of text, such as np.stack(rows) or names.astype(str)"
            ) from None
        raise InputError(f"{path}: {key} is damaged ({error})") from None
