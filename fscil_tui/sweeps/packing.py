"""How many runs share a GPU."""

from collections.abc import Sequence

from fscil_tui.recipe.schema import Recipe

MOST_RUNS = 8
# Input pixels in flight. Eight ResNet-20 runs on CIFAR-100 reach this, as do two of ResNet-12.
MOST_PIXELS = 1024 * 32 * 32


def fit_together(recipes: Sequence[Recipe], per_gpu: int | None) -> bool:
    if len({recipe.runtime.deterministic for recipe in recipes}) > 1:
        return False  # torch has one such switch for a process
    if per_gpu or len(recipes) == 1:
        return len(recipes) <= (per_gpu or 1)
    pixels = sum(recipe.train.batch_size * recipe.transform.size**2 for recipe in recipes)
    return len(recipes) <= MOST_RUNS and pixels <= MOST_PIXELS
