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
from fscil_tui.stages import Train
from fscil_tui.training import acceleration, health, plan
from fscil_tui.training.encoder import Encoder
from tests.support.helpers import FSCIL, TINY
from tests.support.trainers import first_batch, make_trainer, smooth, train


def test_rates_follow_torchs_schedulers():
    milestones, cosine = (
        load_recipe("cifar100/clom").train,
        load_recipe("cifar100/ctrl", ["train.epochs=100"]).train,
    )
    rates = [milestones.learning_rate(235 * epoch, 235) for epoch in (0, 59, 60, 69, 70, 99)]
    assert rates == pytest.approx([0.1, 0.1, 0.01, 0.01, 0.001, 0.001])
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.25)
    reference = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200, eta_min=0.0025)
    for step in range(200):
        expected = reference.get_last_lr()[0] * min(1, (step + 1) / 101)
        assert cosine.learning_rate(step, 2) == pytest.approx(expected)
        optimizer.step()
        reference.step()


@pytest.mark.parametrize(
    ("stage", "augment", "as_tested"), [(0, False, False), (1, True, False), (1, False, True)]
)
def test_cecs_episodes_can_take_the_images_as_they_are_tested(stage, augment, as_tested):
    keys = ["transform={crop: resized, flip: true, jitter: 0.4, test_resize: 12}"]
    keys.append(f"method.augment_episodes={augment}")
    trainer = make_trainer(*keys, recipe="digits/cec", stage=stage)
    rows, tested = next(trainer.batches(0)), Encoder(trainer.model).batches(trainer.chosen)
    expected = torch.cat(list(tested))[rows[:, plan.IMAGE].long()]
    assert torch.allclose(trainer.step.batch(rows).views[0], expected, atol=1e-5) == as_tested


@pytest.mark.parametrize("data", ["cifar100", "cub200", "mini_imagenet"])
def test_cecs_recipes_leave_their_episodes_unaugmented_as_its_authors_code_does(data):
    assert not load_recipe(f"{data}/cec").method.augment_episodes


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_the_tuned_step_equals_a_textbook_one(optimizer):
    keys = ["runtime.precision=fp32", f"train.optimizer={optimizer}"]
    trainer = smooth(make_trainer(*keys, *["train.lr=0.001"] if optimizer == "adamw" else []))
    model = copy.deepcopy(trainer.model).train().to(memory_format=torch.contiguous_format)
    textbook = {
        "sgd": partial(torch.optim.SGD, momentum=0.9, nesterov=True),
        "adamw": torch.optim.AdamW,
    }[optimizer](model.parameters(), 0, weight_decay=5e-4)
    for index, batch in enumerate(map(trainer.step.batch, trainer.batches(0))):
        textbook.param_groups[0]["lr"] = model.recipe.train.learning_rate(index, 3)
        textbook.zero_grad()
        features = model.backbone(batch.views[0].contiguous())
        sum(model.head(features, batch.targets).losses.values()).backward()
        textbook.step()
    before = copy.deepcopy(trainer.model.state_dict())
    list(trainer.epoch(trainer.accelerated(pytest.fail)))
    for name, expected in model.state_dict().items():
        error = (trainer.model.state_dict()[name] - expected).norm()
        assert error <= 0.02 * (expected - before[name]).norm() + 1e-6, name


def test_failed_compiling_and_capture_are_reported_and_leave_no_trace(monkeypatch):
    def breaks_after_a_step(works):
        work, rows = works[0]
        work(rows)
        raise RuntimeError("operation not permitted when stream is capturing")

    def no_compiler(*arguments):
        raise OSError("no C++ compiler")

    monkeypatch.setattr(torch, "compile", lambda function, **options: no_compiler)
    eager, fallen, warnings = make_trainer(), make_trainer(), []
    run_step = acceleration.accelerate(
        fallen.trials(), compile_it=True, capture=breaks_after_a_step, warn=warnings.append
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
        losses[precision], *_ = trainer.step.forward(first_batch(trainer))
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


def test_streaming_trains_like_holding_the_images():
    held, streamed = (make_trainer(f"runtime.stream={value}") for value in (False, True))
    assert (len(held.step.images), len(streamed.step.images)) == (72, 32)
    assert train(streamed)[-1].losses == train(held)[-1].losses


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")
def test_compiled_steps_are_kept_in_the_users_cache(tmp_path, monkeypatch):
    """Importing torchvision or torch's compiler too early would settle on a temporary folder."""
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    subprocess.run([*FSCIL, "run", "digits/clom", *TINY], check=True, capture_output=True)
    assert (tmp_path / "cache" / "fscil-tui").is_dir()


@pytest.mark.parametrize(
    ("images", "most", "sizes"),
    [(512, 64, [64] * 8), (304, 64, [61] * 4 + [60]), (5, 2, [3, 2]), (9, None, [9]), (1, 4, [1])],
)
def test_micro_batches_are_even_and_never_leave_one_image(images, most, sizes):
    assert Train(micro_batch=most).micro_batches(images) == sizes


def test_without_batch_statistics_micro_batches_change_nothing():
    keys = ["runtime.precision=fp32", "train.eval_mode=true", "train.lr=0.01"]
    whole, split = (
        smooth(make_trainer(*keys, f"train.micro_batch={size}", recipe="digits/ctrl"))
        for size in ("null", 5)
    )
    losses = [list(each.epoch(each.accelerated(pytest.fail)))[-1] for each in (whole, split)]
    assert losses[0].epoch_loss == pytest.approx(losses[1].epoch_loss, rel=1e-4)
    torch.testing.assert_close(split.step.state(), whole.step.state(), atol=1e-4, rtol=1e-3)


def test_batch_norm_sees_each_micro_batch_alone():
    trainer, seen = make_trainer("train.micro_batch=12"), []
    norm = next(m for m in trainer.model.modules() if isinstance(m, torch.nn.BatchNorm2d))
    norm.register_forward_pre_hook(lambda module, inputs: seen.append(len(inputs[0])))
    list(trainer.epoch(trainer.accelerated(pytest.fail)))
    assert (seen, trainer.position) == ([11, 11, 10, 11, 11, 10, 8], 3)


def test_a_methods_draws_stay_within_their_micro_batch():
    rows = next(make_trainer("train.micro_batch=8", recipe="digits/fact").batches(0))
    for partners in rows[:, -2].split(8):
        assert sorted(partners.tolist()) == list(range(8))


def test_every_micro_batch_reaches_savcs_queue():
    trainer = make_trainer("train.micro_batch=8", recipe="digits/savc")
    trainer.step(next(trainer.batches(0)))
    head = trainer.model.head
    assert (head.queue_labels >= 0).sum() == 32 * head.variants
