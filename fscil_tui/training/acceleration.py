"""Compiling the step and capturing it in CUDA graphs, falling back to plain calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from fscil_tui.training.device import own_stream
from fscil_tui.training.overlap import COMPILER_OPTIONS
from fscil_tui.training.step import Compiler, Step, uncompiled

Runner = Callable[[Tensor], object]
WARM_UP_STEPS = 2


@dataclass
class FastStep:
    """A runner for each batch size."""

    runners: dict[int, Runner]
    compiler: Compiler
    captured: bool

    @property
    def compiled(self) -> bool:
        return self.compiler is not uncompiled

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
    compilers: list[Compiler] = [uncompiled] * len(examples)
    if compile_it:
        try:
            compiler = _compiler(step)
            with _leaving_no_trace(step):
                step(examples[0], compiler)
            # The short batch comes once an epoch: a second compilation would never pay.
            compilers[0] = compiler
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # compilers fail in many ways, and none should end the run
            warn(f"compiling failed, going on without it ({_first_line(error)})")
    eager: dict[int, Runner] = {
        len(rows): partial(step, compiler=each)
        for rows, each in zip(examples, compilers, strict=True)
    }
    if capture_it:
        try:
            with _leaving_no_trace(step):
                graphs = {len(rows): capture(eager[len(rows)], rows) for rows in examples}
            return FastStep(graphs, compilers[0], captured=True)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            warn(f"capturing a CUDA graph failed, going on without it ({_first_line(error)})")
    return FastStep(eager, compilers[0], captured=False)


def _compiler(step: Step) -> Compiler:
    options: dict[str, Any] = dict(COMPILER_OPTIONS) if step.overlap else {}
    options["deterministic"] = step.model.recipe.runtime.deterministic
    # A sweep compiles the head again for each of its constants; torch gives up after 8.
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit
    return cache(lambda stage: torch.compile(stage, dynamic=False, options=options))


def capture(work: Runner, example: Tensor) -> Runner:
    static_rows, current = example.clone(), torch.cuda.current_stream()
    # A graph keeps its capturing stream's cuBLAS workspace, so runs side by side each capture on
    # their own. The default stream cannot capture.
    stream = own_stream() if current == torch.cuda.default_stream() else current
    stream.wait_stream(current)
    graph = torch.cuda.CUDAGraph()
    # The outer context restores the current stream even when a broken capture does not.
    try:
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_STEPS):
                work(static_rows)
            with torch.cuda.graph(graph, stream=stream):
                work(static_rows)
    finally:
        current.wait_stream(stream)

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
        step.model.zero_grad()
        step.totals.zero_()
        step.restore(saved)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]
