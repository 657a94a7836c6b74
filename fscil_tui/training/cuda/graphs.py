"""Capturing work on a batch in CUDA graphs."""

from collections.abc import Callable

import torch
from torch import Tensor

Runner = Callable[[Tensor], object]
Capture = Callable[[list[tuple[Runner, Tensor]]], list[Runner]]
Wait = Callable[[], None]
WARM_UP_STEPS = 2


def own_stream() -> torch.cuda.Stream:
    """Create a stream for a run's main kernels, with priority over the work on side streams."""
    return torch.cuda.Stream(priority=-1)  # type: ignore[no-untyped-call]


def mark_queue() -> Wait:
    """Return a function that waits for the work now queued on the current stream."""
    event = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
    event.record()
    return event.synchronize


def capture(works: list[tuple[Runner, Tensor]]) -> list[Runner]:
    """Capture each function on its example input, and return the replays. Give the largest first.

    The graphs never run at once and keep nothing between replays, so they share their memory.
    """
    current, pool = torch.cuda.current_stream(), torch.cuda.graph_pool_handle()
    # A graph keeps its capturing stream's cuBLAS workspace, so runs side by side each capture on
    # their own. The default stream cannot capture.
    stream = own_stream() if current == torch.cuda.default_stream() else current
    inputs = [example.clone() for _, example in works]
    graphs = [torch.cuda.CUDAGraph() for _ in works]
    stream.wait_stream(current)
    # The outer context restores the current stream even when a broken capture does not.
    try:
        with torch.cuda.stream(stream):
            for (work, _), rows in zip(works, inputs, strict=True):
                for _ in range(WARM_UP_STEPS):
                    work(rows)
            for (work, _), rows, graph in zip(works, inputs, graphs, strict=True):
                # Thread-local: the threads that plan epochs and pin images may call CUDA meanwhile.
                with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                    work(rows)
    finally:
        current.wait_stream(stream)
    return list(map(_replay, graphs, inputs))


def _replay(graph: torch.cuda.CUDAGraph, static_rows: Tensor) -> Runner:
    def replay(rows: Tensor) -> None:
        static_rows.copy_(rows)
        graph.replay()

    return replay
