"""Anyone's HDF5 file as named arrays. Nothing outside the file is read."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fscil_tui.errors import InputError
from fscil_tui.store import check_format
from fscil_tui.store.npz_file import MAX_BYTES, Arrays


def read_hdf5(path: Path) -> Arrays:
    """Read attributes and data sets. `train/labels` becomes `train_labels`, `head/x` `head.x`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            if "part_widths" in file.attrs:  # our own features.h5
                check_format(int(file.attrs.get("format", 1)), path)
            found = own_datasets(file, path)
            if sum(each.nbytes for each in found.values()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
            values = {**file.attrs, **{_key(name): _values(each) for name, each in found.items()}}
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole HDF5 file ({error})") from None
    return {key: np.asarray(value) for key, value in values.items()}


def own_datasets(file: h5py.Group, path: Path) -> dict[str, h5py.Dataset]:
    """Return every data set by name, refusing links and data in other files."""
    names: list[str] = []
    file.visit_links(names.append)
    for name in names:
        if type(file.get(name, getlink=True)) is not h5py.HardLink or (
            isinstance(each := file[name], h5py.Dataset) and (each.external or each.is_virtual)
        ):
            raise InputError(f"{path} has links, such as {name[:200]!r}, in the place of arrays")
    return {name: each for name in names if isinstance(each := file[name], h5py.Dataset)}


def _key(name: str) -> str:
    group, _, inner = name.partition("/")
    return f"head.{inner}" if group == "head" else name.replace("/", "_")


def _values(dataset: h5py.Dataset) -> Any:
    return dataset.asstr("utf-8")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
