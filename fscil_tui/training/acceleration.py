"""Compiling the step and capturing it in CUDA graphs, falling back to plain calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from fscil_tui.errors import first_and_last, whole_traceback
from fscil_tui.training.cuda.graphs import Capture, Runner
from fscil_tui.training.randomness import StepSeeds
from fscil_tui.training.step import Compiler, Step, uncompiled
from fscil_tui.training.step_check import Trials

Warn = Callable[[str], None]


@dataclass
class FastStep:
    """The training step in the fastest form that worked: eager, compiled or in a CUDA graph."""

    step: Step
    runners: dict[int, Runner]  # by batch size; other sizes run eagerly
    compiler: Compiler = uncompiled
    captured: bool = False
    check: str | None = None  # how it compared with the eager step
    tracebacks: list[str] = field(default_factory=list)  # of the forms that failed, for the log

    @property
    def compiled(self) -> bool:
        return self.compiler is not uncompiled

    def accelerations(self) -> dict[str, bool]:
        return {"compiled": self.compiled, "cuda_graph": self.captured}

    def __call__(self, rows: Tensor) -> None:
        self.runners.get(len(rows), self.step)(rows)


def accelerate(
    trials: Trials, *, compile_it: bool, capture: Capture | None, warn: Warn
) -> FastStep:
    """Compile and capture the step as asked, and keep that if it agrees with the eager step.

    The eager step runs first, so it fits in memory even where compiling or capturing does not.
    """
    step, batches = trials.step, trials.batches
    if not (compile_it or capture):
        return FastStep(step, {})
    expected = trials.expected(step.model.hardware.precision)
    examples = {len(rows): rows for rows in (batch() for batch in batches)}
    fast = FastStep(step, dict.fromkeys(examples, step))
    if compile_it:
        _compile(fast, batches[0](), warn)
    if capture:
        _capture(fast, capture, examples, trials.seeds, warn)
    if not any(fast.accelerations().values()):
        return fast
    if found := trials.disagreement(fast, expected):
        warn(f"the accelerated step disagrees with the eager one, so training is eager ({found})")
        return FastStep(step, {}, check=f"disagreed {found}", tracebacks=fast.tracebacks)
    fast.check = "agreed"
    return fast


def _compile(fast: FastStep, rows: Tensor, warn: Warn) -> None:
    """Compile the step for full batches. The short one, once an epoch, would never repay it."""
    step = fast.step
    options: dict[str, Any] = {"deterministic": step.model.recipe.runtime.deterministic}
    compiler: Compiler = cache(lambda piece: torch.compile(piece, dynamic=False, options=options))
    try:
        # A sweep compiles the head again for each of its constants; torch gives up after 8.
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit
        with step.on_trial():
            step(rows, compiler)
    except Exception as error:  # compilers fail in many ways, and none should end the run
        _note_failure(fast, "compiling", error, warn)
    else:
        fast.compiler, fast.runners[len(rows)] = compiler, partial(step, compiler=compiler)


def _capture(
    fast: FastStep, capture: Capture, examples: dict[int, Tensor], seeds: StepSeeds, warn: Warn
) -> None:
    try:
        with fast.step.on_trial():
            replays = capture([(fast.runners[size], rows) for size, rows in examples.items()])
    except Exception as error:
        seeds.renew()
        _note_failure(fast, "capturing a CUDA graph", error, warn)
    else:
        fast.runners, fast.captured = dict(zip(examples, replays, strict=True)), True


def _note_failure(fast: FastStep, work: str, error: Exception, warn: Warn) -> None:
    warn(f"{work} failed, going on without it ({first_and_last(error)})")
    fast.tracebacks.append(whole_traceback(error))
