"""The check before accelerated training, with the faults that graphs and compilers really have."""

import os
from functools import partial

import pytest
import torch

from fscil_tui.training import acceleration, loop
from fscil_tui.training.device import Hardware
from tests.support.trainers import make_trainer, train

LAYER = "backbone.block2.body.0.weight"


def sound(work, example, trainer):
    return work


def stale_input(work, example, trainer):
    return lambda rows: work(example)


def frozen_learning_rate(work, example, trainer):
    def replay(rows):
        trainer.step.optimisers.set_lr(0.1)
        work(rows)

    return replay


def dropped_gradient(work, example, trainer):
    def replay(rows):
        with trainer.model.get_parameter(LAYER).register_hook(torch.zeros_like):
            work(rows)

    return replay


def captured_with(fault, trainer):
    def capture(works):
        return [fault(*each, trainer) for each in works]

    warnings = []
    fast = acceleration.accelerate(
        trainer.trials(), compile_it=False, capture=capture, warn=warnings.append
    )
    return fast, warnings


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("fault", [stale_input, frozen_learning_rate, dropped_gradient])
def test_a_fault_is_caught_and_training_is_eager(fault, precision):
    keys = [f"runtime.precision={precision}"]
    eager, faulty = make_trainer(*keys), make_trainer(*keys)
    fast, (warning,) = captured_with(fault, faulty)
    assert "so training is eager" in warning
    assert fast.check.startswith("disagreed")
    assert not any(fast.accelerations().values())
    assert fault is not dropped_gradient or LAYER in warning
    list(eager.epoch(eager.accelerated(pytest.fail)))
    list(faulty.epoch(fast))
    torch.testing.assert_close(faulty.step.state(), eager.step.state(), atol=0, rtol=0)


def test_old_momenta_do_not_hide_a_dropped_gradient():
    trainer = make_trainer()
    train(trainer)
    assert LAYER in captured_with(dropped_gradient, trainer)[1][0]


def test_a_sound_graph_is_kept():
    fast, warnings = captured_with(sound, make_trainer())
    assert (fast.captured, fast.check, warnings) == (True, "agreed", [])


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["digits/clom", "digits/closer"])
def test_other_rounding_raises_no_alarm(recipe):
    """fp32 against bf16 differ by more than any two bf16 steps do."""
    exact, rounded = (
        make_trainer(f"runtime.precision={each}", recipe=recipe) for each in ("fp32", "bf16")
    )
    assert rounded.trials().disagreement(rounded.step, exact.trials().expected("bf16")) is None


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["digits/ctrl", "digits/fact"])
def test_other_bf16_kernels_raise_no_alarm(recipe, monkeypatch):
    expected = make_trainer("runtime.precision=bf16", recipe=recipe).trials().expected("bf16")
    monkeypatch.setattr(Hardware, "layout", torch.contiguous_format)
    other = make_trainer("runtime.precision=bf16", recipe=recipe)
    assert other.trials().disagreement(other.step, expected) is None


@pytest.mark.slow
def test_a_compiled_run_agrees_and_says_so(fscil, store, monkeypatch):
    if not os.environ.get("FSCIL_INDUCTOR"):  # generating and building its C++ takes minutes
        traced = partial(torch.compile, backend="aot_eager")
        monkeypatch.setattr(torch, "compile", lambda piece, **options: traced(piece))
    keys = ["train.epochs=1", "data.base_images=8", "runtime.previews=0", "runtime.compile=true"]
    small = ["backbone.widths=[4,4,4,8]", "transform.crop=none", "runtime.precision=bf16"]
    done = fscil("run", "digits/ctrl", *keys, *small, "incremental.steps=1", "--device", "cpu")
    assert done.code == 0, done.err
    (start,) = store.find("last").provenance().model_dump()["starts"]
    assert (start["compiled"], start["step_check"]) == (True, "agreed")


def test_running_out_of_memory_in_capture_leaves_the_eager_step(monkeypatch):
    def exhausted(work, example, trainer):
        work(example)
        raise torch.OutOfMemoryError("CUDA out of memory")

    eager, tried = make_trainer(), make_trainer()
    fast, (warning,) = captured_with(exhausted, tried)
    assert "going on without it" in warning
    list(eager.epoch(eager.accelerated(pytest.fail)))
    list(tried.epoch(fast))
    torch.testing.assert_close(tried.step.state(), eager.step.state(), atol=0, rtol=0)


def test_a_resumed_run_compiles_if_its_start_did(monkeypatch):
    trainer, asked = make_trainer(), []
    trainer.device = torch.device("cuda")
    monkeypatch.setattr(loop, "IMAGES_WORTH_COMPILING", trainer.stage.images_after)
    monkeypatch.setattr(loop, "accelerate", lambda _, compile_it, **rest: asked.append(compile_it))
    for position in (0, trainer.stage.steps - 1):
        trainer.position = position
        trainer.accelerated(pytest.fail)
    assert asked == [True, True]
