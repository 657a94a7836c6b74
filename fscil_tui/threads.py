"""Arithmetic whose rounding does not depend on the number of cores."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Value = TypeVar("Value")

MOST_THREADS = 8  # each has scratch arrays of its own
_FREED_THREADS = ContextVar("freed threads", default=1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS, OpenMP and torch to one thread, because threads change the order of their sums."""
    libraries = _libraries(len(sys.modules))
    blas = [each["num_threads"] for each in libraries.select(user_api="blas").info()]
    with ExitStack() as undo:
        undo.callback(_FREED_THREADS.reset, _FREED_THREADS.set(max([_FREED_THREADS.get(), *blas])))
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        undo.enter_context(libraries.limit(limits=1))
        yield


def map_blocks(function: Callable[[Block], Value], blocks: Sequence[Block]) -> list[Value]:
    """Apply a function to each block, on the threads that `one_thread` has taken from BLAS.

    The caller fixes the blocks, so the result is the same on any number of threads.
    """
    if (threads := min(block_threads(), len(blocks))) <= 1:
        return list(map(function, blocks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, blocks))


def block_threads() -> int:
    """Return how many blocks `map_blocks` works on at once."""
    return min(_FREED_THREADS.get(), MOST_THREADS)


@lru_cache(1)
def _libraries(modules: int) -> "ThreadpoolController":
    """Find the loaded libraries with thread pools. That is slow, so only a new import redoes it."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
