"""Features as plain named arrays, for other people's code. docs/evaluation.md gives the keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.classifiers.precision import in_enough_precision
from fscil_tui.data.protocol import BASE, SPARE, Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.store.features import FeatureSet
from fscil_tui.store.npz_file import Arrays
from fscil_tui.wording import counted

REQUIRED = ("train_features", "train_labels", "train_sessions", "test_features", "test_labels")
IDS = ("train_ids", "test_ids")
HEAD = "head."
MAX_CLASSES = 5000
LARGEST_VALUE = 1e12  # squares of these, summed over a row, still fit in float32


def to_arrays(features: FeatureSet) -> Arrays:
    model = features.model
    arrays = {
        **{key: getattr(features, key) for key in (*REQUIRED, *IDS)},
        "class_names": features.class_names,
        "part_names": list(model.parts),
        "part_widths": list(model.parts.values()),
        "seed": model.seed,
        "standard_shots": features.standard_shots,
        **{HEAD + name: weights for name, weights in model.head.items()},
    }
    return {key: np.asarray(value) for key, value in arrays.items()}


def from_arrays(arrays: Mapping[str, Any]) -> FeatureSet:
    """Check the arrays and build the features. Classes are renumbered in order of arrival."""
    if missing := [key for key in REQUIRED if key not in arrays]:
        found = ", ".join(list(arrays)[:12]) or "nothing"
        raise InputError(f"it lacks {', '.join(missing)}; it holds {found}")
    train, test = (_read_features(arrays, f"{split}_features") for split in ("train", "test"))
    if train.shape[1] != test.shape[1]:
        raise InputError(
            f"train_features has {train.shape[1]} columns, and test_features has {test.shape[1]}. "
            "Each needs a row for each sample, so they may be transposed"
        )
    sessions = _read_integers(arrays, "train_sessions", len(train))
    labels, test_labels = _labels(arrays, "train", len(train)), _labels(arrays, "test", len(test))
    for key, rows in (("train_features", train), ("test_features", test)):
        if len(empty := np.flatnonzero(~rows.any(axis=1))):
            raise InputError(
                f"{key} has {counted(len(empty), 'row')} of only zeros, such as row {empty[0]:,} "
                f"of {len(rows):,}. If those padded a batch, remove them and their labels"
            )
    if labels.dtype.kind != test_labels.dtype.kind:
        raise InputError("train_labels and test_labels should both be numbers, or both be names")
    classes = _classes_by_arrival(labels, sessions)
    if len(unknown := np.setdiff1d(test_labels, classes)):
        raise InputError(f"test_labels has class {unknown[0]}, which train_labels lacks")
    if len(untested := np.setdiff1d(classes, test_labels)):
        raise InputError(f"test_labels has no sample of class {untested[0]}")
    order = np.argsort(classes)
    head = {key.removeprefix(HEAD): _floats(arrays, key) for key in arrays if key.startswith(HEAD)}
    return FeatureSet(
        class_names=_class_names(arrays, classes),
        model=TrainedModel(_read_part_widths(arrays, train.shape[1]), head, _read_seed(arrays)),
        standard_shots=single(arrays, "standard_shots", True),
        train_features=train,
        train_labels=order[np.searchsorted(classes[order], labels)],
        train_sessions=sessions,
        train_ids=_read_ids(arrays, "train_ids", len(train)),
        test_features=test,
        test_labels=order[np.searchsorted(classes[order], test_labels)],
        test_ids=_read_ids(arrays, "test_ids", len(test)),
        train_first_layer=train[:, :0],
    )


def copied_tests(features: FeatureSet) -> NDArray[np.bool_]:
    """Return a mask of the test rows that equal a training row."""
    splits = features.train_features, features.test_features
    dtype = min((each.dtype for each in splits), key=lambda each: each.itemsize)
    train, test = (each.astype(dtype, copy=False) for each in splits)
    # Equal rows have equal maxima, which spares hashing nearly all of the others.
    candidates = train[np.isin(train.max(axis=1), test.max(axis=1))]
    seen = {(row + 0).tobytes() for row in candidates}  # + 0 turns -0.0 into 0.0
    return np.array([(row + 0).tobytes() in seen for row in test])


def single(arrays: Mapping[str, Any], key: str, default: Any) -> Any:
    """Read an optional scalar of the default's type."""
    array = _read_array(arrays, key) if key in arrays else np.asarray(default)
    if array.size != 1 or type(array.item()) is not type(default):
        raise InputError(f"{key} should be one {type(default).__name__}, such as {default!r}")
    return array.item()


def _read_array(arrays: Mapping[str, Any], key: str) -> NDArray[Any]:
    try:
        array = np.asarray(arrays[key])
        return np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{key} is not an array ({error})") from None


def _floats(arrays: Mapping[str, Any], key: str) -> Floats:
    array = _read_array(arrays, key)
    if array.dtype.kind not in "fiub":
        raise InputError(f"{key} should hold real numbers, not {array.dtype}")
    if not all(
        abs(float(end)) <= LARGEST_VALUE for end in (array.min(initial=0), array.max(initial=0))
    ):
        raise InputError(f"{key} holds NaN, infinity or a value beyond {LARGEST_VALUE:g}")
    return np.ascontiguousarray(array, dtype=np.float32)


def _read_features(arrays: Mapping[str, Any], key: str) -> Floats:
    array = _floats(arrays, key)
    if array.ndim < 2 or not array.size or array.size != array.shape[0] * array.shape[1]:
        raise InputError(f"{key} should have a row for each sample; its shape is {array.shape}")
    rows = _read_array(arrays, key).reshape(array.shape[:2])  # a pooling layer leaves N x D x 1 x 1
    return in_enough_precision(rows, key)


def _read_vector(arrays: Mapping[str, Any], key: str, length: int) -> NDArray[Any]:
    array = _read_array(arrays, key)
    if array.size != length or max(array.shape, default=1) != length:
        raise InputError(f"{key} should hold {length:,} values; its shape is {array.shape}")
    return array.ravel()


def _read_integers(arrays: Mapping[str, Any], key: str, length: int) -> Ints:
    array = _read_vector(arrays, key, length)
    is_real = array.dtype.kind in "fiu"
    if not (is_real and np.isfinite(array).all() and (array == array.round()).all()):
        raise InputError(f"{key} should hold whole numbers")
    return array.astype(np.int64)


def _labels(arrays: Mapping[str, Any], split: str, length: int) -> NDArray[Any]:
    labels = _read_vector(arrays, f"{split}_labels", length)
    if labels.dtype.kind in "UOT":
        return np.array(list(map(str, labels)))
    return _read_integers(arrays, f"{split}_labels", length)


def _read_ids(arrays: Mapping[str, Any], key: str, length: int) -> Ints:
    return _read_integers(arrays, key, length) if key in arrays else np.arange(length)


def _read_seed(arrays: Mapping[str, Any]) -> int:
    seed: int = single(arrays, "seed", 0)
    if not 0 <= seed < 2**32:
        raise InputError(f"seed should be from 0 to {2**32 - 1}, not {seed}")
    return seed


def _classes_by_arrival(labels: NDArray[Any], sessions: Ints) -> NDArray[Any]:
    present = np.unique(sessions[sessions != SPARE])
    if not len(present) or not np.array_equal(present, np.arange(len(present))):
        raise InputError(
            "train_sessions should be 0 for base samples, 1, 2, ... for each later session's shots "
            f"and -1 for spare samples; it holds {', '.join(map(str, np.unique(sessions)[:15]))}"
        )
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"it has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}")
    if len(classes) < 2:
        raise InputError("it has one class, and needs at least two")
    arrivals = []
    for label, rows in zip(classes, class_rows(numbers), strict=True):
        own = np.unique(sessions[rows][sessions[rows] >= BASE])
        if len(own) != 1:
            where = f"sessions {' and '.join(map(str, own[:2]))}" if len(own) else "no session"
            raise InputError(f"train_sessions puts class {label} in {where}; it needs exactly one")
        arrivals.append(own[0])
    return classes[np.argsort(arrivals, kind="stable")]


def _class_names(arrays: Mapping[str, Any], classes: NDArray[Any]) -> list[str]:
    if "class_names" in arrays and classes.dtype.kind == "i":
        names = _read_array(arrays, "class_names").ravel()
        if classes.min() < 0 or classes.max() >= len(names):
            raise InputError(
                f"class_names has {len(names)} names, for labels 0 to {len(names) - 1}, and the "
                f"labels run from {classes.min()} to {classes.max()}"
            )
        classes = names[classes]
    return _printable_texts(classes, "a class's name")


def _read_part_widths(arrays: Mapping[str, Any], dimension: int) -> dict[str, int]:
    given = [key in arrays for key in ("part_names", "part_widths")]
    if not any(given):
        return {"backbone": dimension}
    if not all(given):
        raise InputError("part_names and part_widths go together; give both or neither")
    names = _printable_texts(_read_array(arrays, "part_names").ravel(), "part_names")
    widths = _read_integers(arrays, "part_widths", len(names))
    if len(set(names)) < len(names) or widths.sum() != dimension or widths.min() < 1:
        raise InputError(
            f"the parts should have different names, and part_widths that sum to {dimension}"
        )
    return dict(zip(names, widths.tolist(), strict=True))


def _printable_texts(values: NDArray[Any], what: str) -> list[str]:
    texts = [" ".join(str(value).split()) for value in values]
    if not all(text.isprintable() for text in texts):
        raise InputError(f"{what} holds a control character")
    return texts
