"""Keeping a test image's result independent of the other test images.

Test sets are often sorted by class, so an image's neighbours would tell its label.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from fscil_tui.classifiers.interface import Floats
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError

# As shares of a row's range. A mixture of images changes far more than rounding does.
ROUNDING = 0.01
ROUNDING_IN_BF16 = 0.1


@lru_cache(4)
def label_free_order(count: int) -> Ints:
    """Return a random permutation of `count` images, the same in every run."""
    return np.random.default_rng(count).permutation(count)


def checked(
    compute: Callable[[Ints], Floats], rows: Ints, key: str, tolerance: float = ROUNDING
) -> Floats:
    """Return `compute(rows)`, after checking that a few rows give the same values alone.

    They are tried after the rest, and one also before. `key` is the recipe key to allow dependence.
    """
    middle = len(rows) // 2
    places = [middle, middle - 1, len(rows) - 1]  # neighbours, since some mix only odd rows
    before = _alone(compute, rows[middle], key)
    together = compute(rows)
    after = [_alone(compute, rows[place], key) for place in places]
    for place, alone in zip([middle, *places], [before, *after], strict=True):
        if not is_near(alone, together[place], tolerance):
            raise dependence(key)
    return together


def is_near(alone: Floats, together: Floats, tolerance: float = ROUNDING) -> bool:
    """Whether two rows agree up to rounding. NaN passes, as it gets a message of its own."""
    allowed = tolerance * np.ptp(together) + 1e-5 * np.abs(together).max()
    return np.shape(alone) == np.shape(together) and not np.abs(alone - together).max() > allowed


def dependence(key: str, finding: str = "gives other values alone than among others") -> InputError:
    """Make the error for a method whose output for a test image depends on other test images."""
    return InputError(
        f"a test image {finding}, or after them. So the result would use the test set. If the "
        f"method means to, declare {key}=true, which has tables of its own"
    )


def _alone(compute: Callable[[Ints], Floats], row: int, key: str) -> Floats:
    try:
        values: Floats = np.array(compute(np.array([row]))[0])
    except (ValueError, IndexError) as error:
        raise dependence(key, f"cannot be scored alone ({error}), only among others") from error
    return values
