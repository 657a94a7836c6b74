"""Compiling the step and capturing it in CUDA graphs, falling back to plain calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from fscil_tui.training.step import Forward, Step

Runner = Callable[[Tensor], None]
WARM_UP_STEPS = 3


@dataclass
class FastStep:
    """A runner for each batch size."""

    runners: dict[int, Runner]
    compiled: bool
    captured: bool

    def __call__(self, rows: Tensor) -> None:
        self.runners[len(rows)](rows)


def accelerate(
    step: Step,
    examples: Sequence[Tensor],
    *,
    compile_it: bool,
    capture_it: bool,
    warn: Callable[[str], None],
) -> FastStep:
    """`examples` holds plan rows for the full batch size, then for the short last batch, if any."""
    forwards: list[Forward] = [step.forward] * len(examples)
    if compile_it:
        try:
            # The short batch comes once an epoch: a second compilation would never pay.
            compiled = torch.compile(step.forward, dynamic=False)
            with _leaving_no_trace(step):
                step(examples[0], compiled)
            forwards[0] = compiled
        except Exception as error:  # compilers fail in many ways, and none should end the run
            warn(f"compiling failed, going on without it ({_first_line(error)})")
            compile_it = False
    pairs = list(zip(examples, forwards, strict=True))
    if capture_it:
        try:
            with _leaving_no_trace(step):
                graphs = {len(rows): _capture(step, rows, forward) for rows, forward in pairs}
            return FastStep(graphs, compile_it, captured=True)
        except Exception as error:
            warn(f"capturing a CUDA graph failed, going on without it ({_first_line(error)})")
    eager: dict[int, Runner] = {len(rows): partial(step, forward=f) for rows, f in pairs}
    return FastStep(eager, compile_it, captured=False)


def _capture(step: Step, example: Tensor, forward: Forward) -> Runner:
    static_rows = example.clone()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()
    # The outer context restores the current stream even when a broken capture does not.
    try:
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_STEPS):
                step(static_rows, forward)
            with torch.cuda.graph(graph, stream=stream):
                step(static_rows, forward)
    finally:
        torch.cuda.current_stream().wait_stream(stream)

    def replay(rows: Tensor) -> None:
        static_rows.copy_(rows)
        graph.replay()

    return replay


@contextmanager
def _leaving_no_trace(step: Step) -> Iterator[None]:
    """Trial steps move the weights, the momenta and BatchNorm's statistics; put them back."""
    saved = {name: tensor.clone() for name, tensor in step.state().items()}
    try:
        yield
    finally:
        step.optimizer.zero_grad()
        step.totals.zero_()
        step.restore(saved)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]
