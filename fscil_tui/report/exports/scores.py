"""A result's accuracy for each class, and its scores, as the bytes of a CSV or a NumPy file."""

import io
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.errors import InputError
from fscil_tui.report.spreadsheets import to_csv
from fscil_tui.store.npz_file import Arrays


def is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".npz"):
        raise InputError(f"{path} should end in .csv or .npz")
    return path.suffix.lower() == ".csv"


def classes_file(records: list[dict[str, Any]], *, as_csv: bool) -> bytes:
    """The NumPy file has an array for each of the CSV's columns."""
    if as_csv:
        return to_csv(records, decimals=None).encode()
    return _npz({key: np.array([each[key] for each in records]) for key in records[0]})


def scores_file(arrays: Arrays, *, as_csv: bool) -> bytes:
    """The CSV has a line for each image in each session, and a column for each class."""
    if not as_csv:
        return _npz(arrays)
    names, parts = arrays["class_names"].tolist(), []
    columns = [f"score {name}" for name in names]
    for session in range(len(arrays) // 3):
        scores, labels, ids = (arrays[f"{key}_{session}"] for key in ("scores", "labels", "ids"))
        records = [
            {"session": session, "image": image, "class": names[label]}
            | dict(zip_longest(columns, row))
            for image, label, row in zip(
                ids.tolist(), labels, scores.astype(str).tolist(), strict=True
            )
        ]
        parts.append(to_csv(records, decimals=None, header=not session).encode())
    return b"".join(parts)


def _npz(arrays: dict[str, Any]) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()
