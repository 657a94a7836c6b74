"""What only a GPU runs: graphs, and runs side by side."""

import time
from contextlib import nullcontext

import pytest
import torch

from fscil_tui.doctor import devices
from fscil_tui.errors import InputError
from fscil_tui.training import acceleration, loop
from fscil_tui.training.cuda.graphs import own_stream
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.weights.checkpoint import load_checkpoint, save_checkpoint
from tests.support.simulated import GPU, RULES
from tests.support.simulated.device import QUEUE
from tests.support.tiny_vit import on_tiny_vit
from tests.support.trainers import SMALL, make_trainer, smooth, train

pytestmark = pytest.mark.gpu
only_on_cuda = pytest.mark.skipif(bool(RULES), reason="a simulated device cannot show this")
with_graphs = pytest.mark.skipif(RULES == "mps", reason="MPS has no graphs")
COMPILED = [False, pytest.param(True, marks=only_on_cuda)]
RANDOM_LOSS = ["method.loss=elasticface", "method.relation_mapping=false"]


def light():
    """Simulating an operation takes long, and the miniature ViT has few."""
    return on_tiny_vit(1) if RULES else []


@with_graphs
@pytest.mark.parametrize("recipe", ["digits/clom", "digits/ctrl", "digits/fact", "digits/savc"])
@pytest.mark.parametrize("compiled", COMPILED)
def test_the_fast_step_moves_every_weight_as_the_eager_one_does(recipe, compiled):
    common = {"recipe": recipe, "on": GPU}
    if recipe not in ("digits/clom", "digits/fact"):
        common["small"] = [*SMALL, *light()]
    eager = smooth(make_trainer("runtime.precision=fp32", "runtime.cuda_graph=false", **common))
    fast = smooth(make_trainer("runtime.precision=fp32", f"runtime.compile={compiled}", **common))
    start = {name: tensor.clone() for name, tensor in eager.step.state().items()}
    run_step = fast.accelerated(pytest.fail)
    assert (run_step.compiled, run_step.captured) == (compiled, True)
    list(fast.epoch(run_step))
    list(eager.epoch(eager.accelerated(pytest.fail)))
    for name, expected in eager.step.state().items():
        error, change = (
            (fast.step.state()[name] - expected).float().norm(),
            (expected - start[name]).float().norm(),
        )
        assert error <= 0.02 * change + 1e-5, name


@pytest.mark.parametrize("compiled", COMPILED)
@pytest.mark.parametrize("precision", ["auto", pytest.param("fp16", marks=with_graphs)])
def test_in_deterministic_mode_a_resumed_run_is_exact(compiled, precision, tmp_path):
    keys = ["runtime.deterministic=true", f"runtime.compile={compiled}", *RANDOM_LOSS]
    keys += [f"runtime.precision={precision}", *light()]
    unbroken, broken, resumed = (make_trainer(*keys, on=GPU) for _ in range(3))
    train(unbroken)
    run_step = broken.accelerated(pytest.fail)
    list(broken.epoch(run_step))
    next(broken.epoch(run_step))
    save_checkpoint(tmp_path / "checkpoint", broken.step.state(), broken.position)
    resumed.position = load_checkpoint(tmp_path / "checkpoint", resumed.model, resumed.step.state())
    train(resumed)
    torch.testing.assert_close(resumed.step.state(), unbroken.step.state(), atol=0, rtol=0)


def test_neighbours_on_other_streams_change_nothing():
    def trainer(seed):
        keys = ["runtime.deterministic=true", f"seed={seed}", *RANDOM_LOSS, *light()]
        return make_trainer(*keys, on=GPU)

    alone, lanes, on = trainer(0), [], nullcontext if RULES else torch.cuda.stream
    train(alone)
    for seed in range(3):
        with on(stream := None if RULES else own_stream()):
            each = trainer(seed)
            lanes.append((stream, each, each.accelerated(pytest.fail)))
    for _ in range(alone.recipe.train.epochs):
        epochs = [(stream, each.epoch(run_step)) for stream, each, run_step in lanes]
        for _ in range(alone.stage.steps_per_epoch):
            for stream, epoch in epochs:
                with on(stream):
                    next(epoch)
    torch.get_device_module(GPU).synchronize()
    torch.testing.assert_close(lanes[0][1].step.state(), alone.step.state(), atol=0, rtol=0)


def test_a_step_that_fits_only_without_a_graph_trains_eagerly():
    trainer, warnings = make_trainer(*light(), on=GPU), []
    run_step = acceleration.accelerate(
        trainer.trials(),
        compile_it=False,
        capture=lambda works: torch.empty(2**45, device=GPU),
        warn=warnings.append,
    )
    assert (run_step.captured, "memory" in warnings[0]) == (False, True)
    assert train(trainer, run_step)


@with_graphs
def test_a_run_goes_on_drawing_numbers_after_a_failed_capture():
    trainer, warnings = make_trainer(*RANDOM_LOSS, *light(), on=GPU), []
    trainer.model.head.after_step = lambda network: trainer.step.totals.sum().item()
    run_step = trainer.accelerated(warnings.append)
    assert not run_step.captured
    assert "capturing a CUDA graph failed" in warnings[0]
    assert train(trainer, run_step)


@pytest.mark.skipif(RULES != "cuda", reason="it slows down the simulated device's queue")
def test_the_host_stays_a_few_steps_ahead_of_a_slow_card(monkeypatch):
    trainer = make_trainer(*light(), on=GPU, small=["train.batch_size=4"])
    run_step, leads = trainer.accelerated(pytest.fail), []
    monkeypatch.setattr(QUEUE, "seconds_per_replay", 0.2)
    for report in trainer.epoch(run_step):
        leads.append((QUEUE.busy_until - time.monotonic()) / QUEUE.seconds_per_replay)
        if report:
            break
    assert 1 < max(leads) <= loop.STEPS_AHEAD
    assert report.step <= loop.REPORT_SECONDS / 0.2 + loop.STEPS_AHEAD + 1


def test_a_tensor_that_was_left_on_the_cpu_fails():
    trainer, offset = make_trainer(on=GPU), torch.zeros(64)
    trainer.model.backbone.register_forward_hook(lambda layer, inputs, output: output + offset)
    with pytest.raises(RuntimeError, match="two devices"):
        train(trainer)


def test_a_hook_that_rebinds_a_buffer_is_refused():
    trainer = make_trainer(on=GPU)
    norm = next(m for m in trainer.model.modules() if isinstance(m, torch.nn.BatchNorm2d))

    def rebind(network):
        norm.running_mean = 0.5 * norm.running_mean

    trainer.model.head.after_step = rebind
    with pytest.raises(InputError, match=r"replaced the tensor backbone\S+running_mean"):
        train(trainer, trainer.accelerated(lambda warning: None))


def test_a_whole_vit_is_tuned_at_another_size_in_deterministic_mode():
    keys = [*on_tiny_vit(1)[:2], "transform.size=12", "runtime.deterministic=true"]
    trainer = make_trainer(*keys, recipe="digits/baseline", on=GPU)
    before = (positions := trainer.model.backbone.network.pos_embed).detach().clone()
    train(trainer)
    assert not torch.equal(positions, before)


def test_images_leave_the_device_if_the_step_does_not_fit_beside_them():
    trainer = make_trainer(*light(), on=GPU)

    def need_room(layer, inputs):
        if len(trainer.step.images) > 32:
            raise torch.OutOfMemoryError("CUDA out of memory")

    trainer.model.backbone.register_forward_pre_hook(need_room)
    assert len(trainer.step.images) == 72
    assert train(trainer)[-1].step == 6


def test_batches_of_features_shrink_until_they_fit():
    trainer = make_trainer("runtime.precision=fp32", on=GPU)
    whole, firsts = Encoder(trainer.model).encode(trainer.chosen, int, first_layer=True)

    def need_room(layer, inputs, output):
        if len(output) > 10:
            raise torch.OutOfMemoryError("CUDA out of memory")

    trainer.model.backbone.register_forward_hook(need_room)
    shrunk = Encoder(trainer.model).encode(trainer.chosen, int, first_layer=True)
    assert 5 <= trainer.model.most_images <= 10
    torch.testing.assert_close(shrunk, (whole, firsts), atol=1e-4, rtol=1e-4)


def test_streaming_trains_like_holding_the_images():
    held, streamed = (
        make_trainer(f"runtime.stream={value}", *light(), on=GPU) for value in (False, True)
    )
    assert train(streamed)[-1].losses == pytest.approx(train(held)[-1].losses, 0.1)


@only_on_cuda
def test_the_compiled_step_agrees_with_the_cpu():
    assert devices.checked(GPU, compile_it=True).state == "ok"
