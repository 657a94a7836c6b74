"""How many runs share a GPU."""

from collections.abc import Sequence

from fscil_tui.recipe.schema import Recipe

MOST_RUNS = 8
# Eight CIFAR-100 runs at batch 128 reach this, as do two at batch 512.
MOST_PIXELS = 1024 * 32 * 32


def fit_together(recipes: Sequence[Recipe], per_gpu: int | None) -> bool:
    """Tell whether runs of these recipes may share one GPU."""
    if len({recipe.runtime.deterministic for recipe in recipes}) > 1:
        return False  # torch has one such switch for a process
    if per_gpu or len(recipes) == 1:
        return len(recipes) <= (per_gpu or 1)
    return len(recipes) <= MOST_RUNS and sum(map(pixels_in_flight, recipes)) <= MOST_PIXELS


def pixels_in_flight(recipe: Recipe) -> int:
    """Count the input pixels whose activations a step holds at once, in its largest stage."""
    return recipe.method.passes_per_view() * max(
        train.micro_batches(train.batch_size)[0] * sum(view.size**2 for view in views)
        for train, views in zip(recipe.stages(), recipe.stage_views(), strict=True)
    )
