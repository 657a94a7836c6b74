"""A result's accuracy for each class, and its scores, as the bytes of a CSV or a NumPy file."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.errors import InputError
from fscil_tui.report.spreadsheets import csv_line, to_csv
from fscil_tui.store.npz_file import Arrays


def is_csv(path: Path) -> bool:
    """Tell a .csv path from a .npz one, and refuse any other."""
    if path.suffix.lower() not in (".csv", ".npz"):
        raise InputError(f"{path} should end in .csv or .npz")
    return path.suffix.lower() == ".csv"


def classes_file(records: list[dict[str, Any]], *, as_csv: bool) -> bytes:
    """Encode records as CSV, or as a NumPy file with an array for each column."""
    if as_csv:
        return to_csv(records, decimals=None).encode()
    return _npz_bytes({key: np.array([each[key] for each in records]) for key in records[0]})


def scores_file(arrays: Arrays, *, as_csv: bool) -> bytes:
    """Encode the scores as NumPy, or as CSV: a line per session and image, a column per class."""
    if not as_csv:
        return _npz_bytes(arrays)
    names = arrays["class_names"].tolist()
    cells = [csv_line([name]) for name in names]
    lines = [csv_line(["session", "image", "class", *(f"score {name}" for name in names)])]
    for session in range(len(arrays) // 3):
        scores, labels, ids = (arrays[f"{key}_{session}"] for key in ("scores", "labels", "ids"))
        # One format for a whole line is several times as fast as a CSV writer. It loses no digit.
        number, classes = ",%.9g" if scores.dtype == np.float32 else ",%.17g", scores.shape[1]
        pattern = f"{session},%d,%s{number * classes}{',' * (len(names) - classes)}"
        rows = zip(ids.tolist(), labels, scores, strict=True)
        lines += [pattern % (image, cells[label], *row.tolist()) for image, label, row in rows]
    return "\n".join([*lines, ""]).encode()


def _npz_bytes(arrays: dict[str, Any]) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()
