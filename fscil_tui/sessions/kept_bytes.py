"""How much a learner keeps between sessions."""

from types import ModuleType

from fscil_tui.classifiers.interface import TrainedModel


def kept_bytes(*state: object) -> int:
    """Sum the bytes of every array and tensor in `state`, at any depth, each counted once.

    A `TrainedModel` counts only for the arrays that the learner has taken out of it.
    """
    total, seen, waiting = 0, set(), list(state)
    while waiting:
        if id(each := waiting.pop()) in seen or isinstance(each, TrainedModel | type | ModuleType):
            continue
        seen.add(id(each))
        if isinstance(size := getattr(each, "nbytes", None), int):
            total += size
        elif isinstance(each, dict):
            waiting += each.values()
        elif isinstance(each, list | tuple | set):
            waiting += each
        else:
            waiting += getattr(each, "__dict__", {}).values()
    return total
