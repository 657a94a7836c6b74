import copy
import math
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

from fscil_tui.errors import RunError
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training import acceleration, health, plan
from fscil_tui.training.checkpoint import load_checkpoint, save_checkpoint
from fscil_tui.training.loop import learning_rate
from fscil_tui.training.overlap import Overlap
from fscil_tui.training.step import uncompiled
from tests.support.helpers import FSCIL, TINY
from tests.support.trainers import make_trainer, train


def test_rates_follow_torchs_schedulers():
    milestones, cosine = load_recipe("cifar100/clom").train, load_recipe("cifar100/ctrl").train
    rates = [learning_rate(milestones, 235 * epoch, 235) for epoch in (0, 59, 60, 69, 70, 99)]
    assert rates == pytest.approx([0.1, 0.1, 0.01, 0.01, 0.001, 0.001])
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.25)
    reference = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200, eta_min=0.0025)
    for step in range(200):
        expected = reference.get_last_lr()[0] * min(1, (step + 1) / 101)
        assert learning_rate(cosine, step, 2) == pytest.approx(expected)
        optimizer.step()
        reference.step()


def test_the_tuned_step_equals_a_textbook_one():
    trainer = make_trainer("runtime.precision=fp32")
    # A rounding error can flip a ReLU, and training would amplify that; smooth ones cannot flip.
    for name, module in list(trainer.model.named_modules()):
        if isinstance(module, torch.nn.ReLU | torch.nn.LeakyReLU):
            trainer.model.set_submodule(name, torch.nn.Softplus())
    model, step = copy.deepcopy(trainer.model).train(), trainer.step
    model.to(memory_format=torch.contiguous_format)
    optimizer = torch.optim.SGD(
        model.parameters(), 0, momentum=0.9, nesterov=True, weight_decay=5e-4
    )
    table = torch.tensor(plan.training_plan(model.recipe.transform, trainer.chosen.sizes, 32, 0, 0))
    for index, rows in enumerate(table.split(32)):
        chosen = rows[:, plan.IMAGE].long()
        inputs, targets = model.augmenter.for_training(
            step.images[chosen], step.labels[chosen], rows
        )
        optimizer.param_groups[0]["lr"] = learning_rate(model.recipe.train, index, 3)
        optimizer.zero_grad()
        sum(model.head(model.backbone(inputs.contiguous()), targets).losses.values()).backward()
        optimizer.step()
    list(trainer.epoch(trainer.accelerated(pytest.fail)))
    torch.testing.assert_close(trainer.model.state_dict(), model.state_dict(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("recipe", ["digits/clom", "digits/ctrl", "digits/nc-fscil"])
def test_resuming_inside_an_epoch_is_exact(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("fscil_tui.training.loop.REPORT_SECONDS", 0)
    unbroken, broken, resumed = (make_trainer(recipe=recipe) for _ in range(3))
    losses = [report.losses for report in train(unbroken)]
    run_step = broken.accelerated(pytest.fail)
    list(broken.epoch(run_step))
    next(broken.epoch(run_step))
    save_checkpoint(tmp_path / "checkpoint", broken.step.state(), broken.position)
    resumed.position = load_checkpoint(tmp_path / "checkpoint", resumed.model, resumed.step.state())
    assert [report.losses for report in train(resumed)] == losses[4:]
    torch.testing.assert_close(resumed.step.state(), unbroken.step.state(), atol=0, rtol=0)


def test_a_step_never_reads_a_value_from_the_device():
    """Tensors on the meta device hold no values, so any wait for one would raise."""
    methods = ("clom", "ctrl", "nc-fscil", "clom-adacos", "clom-curricularface", "clom-elasticface")
    for recipe in (f"cifar100/{method}" for method in methods):
        overrides = ["data.name=digits", "data.base_images=4"]
        trainer = make_trainer(*overrides, "runtime.precision=fp32", recipe=recipe, small=[])
        step = trainer.step
        trainer.model.train().to("meta")
        step.images, step.labels = step.images.to("meta"), step.labels.to("meta")
        loss, sums = step.forward(torch.empty(8, plan.WIDTH, device="meta"))
        loss.backward()
        assert sums.shape == step.totals.shape


@pytest.mark.parametrize("recipe", ["digits/clom", "digits/ctrl"])
def test_each_stage_of_the_step_compiles_as_one_graph(recipe):
    trainer = make_trainer("transform.jitter=0.4", "transform.cutmix.probability=1", recipe=recipe)
    trainer.model.train()
    rows = torch.tensor(
        plan.training_plan(trainer.recipe.transform, trainer.chosen.sizes, 32, 0, 0)[:32]
    )
    traced = partial(torch.compile, backend="eager", fullgraph=True)
    torch.testing.assert_close(trainer.step.forward(rows, traced), trainer.step.forward(rows))


@pytest.mark.parametrize("traced", [False, True])
def test_overlapped_convolutions_give_the_same_update(traced):
    plain, overlapped = (
        make_trainer("runtime.precision=fp32", recipe="digits/ctrl") for _ in range(2)
    )
    overlapped.step.overlap = Overlap(overlapped.model.backbone, overlapped.model.hardware)
    assert len(overlapped.step.overlap.layers) == 16
    tracer = partial(torch.compile, backend="aot_eager", fullgraph=True)
    for trainer in (plain, overlapped):
        trainer.model.train()
        trainer.step.set_lr(0.1)
        trainer.step(
            next(trainer.batches(0)), tracer if traced and trainer.step.overlap else uncompiled
        )
    torch.testing.assert_close(overlapped.step.state(), plain.step.state())


def test_failed_compiling_and_capture_are_reported_and_leave_no_trace(monkeypatch):
    def breaks_after_a_step(work, rows):
        work(rows)
        raise RuntimeError("operation not permitted when stream is capturing")

    def no_compiler(*arguments):
        raise OSError("no C++ compiler")

    monkeypatch.setattr(torch, "compile", lambda function, **options: no_compiler)
    monkeypatch.setattr(acceleration, "capture", breaks_after_a_step)
    eager, fallen, warnings = make_trainer(), make_trainer(), []
    table = torch.tensor(plan.training_plan(fallen.recipe.transform, fallen.chosen.sizes, 32, 0, 0))
    fallen.model.train()
    run_step = acceleration.accelerate(
        fallen.step, [table[:32], table[:8]], compile_it=True, capture_it=True, warn=warnings.append
    )
    assert (run_step.compiled, run_step.captured) == (False, False)
    assert "no C++ compiler" in warnings[0]
    assert "stream is capturing" in warnings[1]
    train(eager)
    train(fallen, run_step)
    torch.testing.assert_close(fallen.step.state(), eager.step.state(), atol=0, rtol=0)


def test_bf16_keeps_the_weights_and_the_loss_in_fp32():
    losses = {}
    for precision in ("fp32", "bf16"):
        trainer = make_trainer(f"runtime.precision={precision}")
        trainer.model.train()
        table = plan.training_plan(trainer.recipe.transform, trainer.chosen.sizes, 32, 0, 0)
        losses[precision], _ = trainer.step.forward(torch.tensor(table[:32]))
    assert losses["bf16"].dtype == next(trainer.model.parameters()).dtype == torch.float32
    assert losses["bf16"] != losses["fp32"]
    assert losses["bf16"].item() == pytest.approx(losses["fp32"].item(), rel=0.1)


def test_the_epoch_loss_weighs_each_batch_by_its_size(monkeypatch):
    monkeypatch.setattr("fscil_tui.training.loop.REPORT_SECONDS", 0)
    reports = train(make_trainer())[3:]
    a, b, c = (sum(report.losses.values()) for report in reports)
    assert reports[-1].epoch_loss == pytest.approx((32 * a + 32 * b + 8 * c) / 72)


def test_a_last_batch_of_one_image_is_left_out():
    trainer = make_trainer(small=["data.base_images=11", "train.batch_size=65", "train.epochs=1"])
    assert [report.step for report in train(trainer)] == [1]


@pytest.mark.parametrize("on", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_streaming_trains_like_holding_the_images(on):
    held, streamed = (make_trainer(f"runtime.stream={value}", on=on) for value in (False, True))
    assert (len(held.step.images), len(streamed.step.images)) == (72, 32)
    tolerance = 0 if on == "cpu" else 0.1
    assert train(streamed)[-1].losses == pytest.approx(train(held)[-1].losses, tolerance, 0)


def test_a_backbone_has_its_own_rate_and_frozen_stages():
    def moved(*overrides):
        small = ["data.base_images=2", "train.epochs=1", "backbone.name=resnet18"]
        trainer = make_trainer(*overrides, small=small)
        before = copy.deepcopy(trainer.model.state_dict())
        train(trainer)
        after = trainer.model.state_dict()
        return {name: (after[name] - before[name]).float().norm().item() for name in before}

    whole, slow = moved(), moved("train.backbone_lr_factor=0.1", "backbone.frozen_stages=1")
    unfrozen = moved("train.backbone_lr_factor=0.1")
    deep, head = "backbone.layer4.1.conv2.weight", "head.negative.weight"
    assert unfrozen[deep] == pytest.approx(whole[deep] / 10, rel=1e-2)
    assert unfrozen[head] == pytest.approx(whole[head])
    frozen = ("backbone.conv1", "backbone.bn1", "backbone.layer1")
    assert {change for name, change in slow.items() if name.startswith(frozen)} == {0}
    assert slow["backbone.layer2.0.conv1.weight"] > 0


def test_health_checks_name_the_cause():
    with pytest.raises(RunError, match="anchoring loss became nan in epoch 3"):
        health.check_losses({"classification": 1.0, "anchoring": math.nan}, 3, 0.1)
    with pytest.raises(RunError, match="same features"):
        health.check_features(np.ones((5, 3), dtype=np.float32))
    watch = health.CollapseWatch(classes=60, steps_per_epoch=235)
    for epoch, accuracy in enumerate([1.6, 1.7, 30, 1.7, 1.7, 1.7, 1.7], 1):
        watch.check(accuracy, epoch)
    with pytest.raises(RunError, match=r"at chance \(1.7%\) for 5 epochs, up to epoch 8"):
        watch.check(1.7, 8)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")
def test_compiled_steps_are_kept_in_the_users_cache(tmp_path, monkeypatch):
    """Importing torchvision or torch's compiler too early would settle on a temporary folder."""
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    subprocess.run([*FSCIL, "run", "digits/clom", *TINY], check=True, capture_output=True)
    assert (tmp_path / "cache" / "fscil-tui").is_dir()
