"""Whether a recipe's training step fits in a device's memory, and the keys that would make it."""

import psutil
import torch

from fscil_tui.doctor import Finding
from fscil_tui.recipe.schema import Recipe
from fscil_tui.training import device
from fscil_tui.training.memory_needs import USABLE_SHARE, largest_need

GIB = 2**30


def recipe_memory(recipe: Recipe, gibibytes: float | None) -> Finding:
    """Check that a training step fits in `gibibytes`, or else on the device that `auto` takes."""
    if not recipe.trains:
        text = "its base session does not train, and features shrink to fit"
        return Finding("recipe", "ok", text)
    hardware = device.set_up(device.best_device("auto"), recipe.runtime)
    memory = gibibytes * GIB if gibibytes else _memory_of(hardware.device)
    halved, room = hardware.precision != "fp32", USABLE_SHARE * memory
    need = largest_need(recipe, halved=halved)
    total = need.total(need.images, halved=halved)
    text = (
        f"a training step holds about {total / GIB:.1f} GiB in {hardware.precision}, and "
        f"{room / GIB:.1f} of {memory / GIB:.1f} GiB are usable"
    )
    if total <= room:
        return Finding("recipe", "ok", text)
    keys = []
    if not halved and need.total(need.images, halved=True) <= room:
        keys.append("runtime.precision=fp16 on a GPU")
    sizes = (need.images >> halvings for halvings in range(1, need.images.bit_length() - 1))
    piece = next((size for size in sizes if need.total(size, halved=halved) <= room), None)
    if piece and not need.stage.train.way:
        keys.append(f"train.micro_batch={piece}")
    hint = f"It would fit with {', or with '.join(keys)}" if keys else ""
    return Finding("recipe", "problem", text, hint or "Give a smaller transform.size or backbone")


def _memory_of(chosen: torch.device) -> int:
    if chosen.type == "cuda":
        return int(torch.cuda.get_device_properties(chosen).total_memory)
    return int(psutil.virtual_memory().available)
