"""Hardware that is not here, as torch describes it."""

import importlib
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional

from fscil_tui.backbones import resampling
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training import device, memory_advice, supply
from fscil_tui.training.randomness import StepSeeds
from tests.support.helpers import TINY
from tests.support.tiny_vit import on_tiny_vit
from tests.support.trainers import make_trainer, smooth, train

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def gpus(monkeypatch):
    importlib.import_module("torch._dynamo")  # which asks the real devices as it loads

    def plug_in(*capabilities, built=CUDA_13, starts=True):
        for name, answer in {
            "device_count": lambda: len(capabilities),
            "is_available": lambda: starts,
            "get_arch_list": lambda: built,
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda index: f"card {index}",
            "get_device_properties": lambda index: SimpleNamespace(uuid=index),
        }.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)

    return plug_in


def candidates(request):
    return [each.name for each in device.candidate_devices(request)]


def test_auto_passes_over_gpus_that_torch_has_no_kernels_for(gpus):
    gpus((7, 0), (8, 9), (6, 0), (13, 0))
    assert candidates("auto") == ["cuda:1", "cuda:3"]
    with pytest.raises(InputError, match=r"card 0 \(compute capability 7.0\).*cu126"):
        device.candidate_devices("cuda:0")
    gpus((12, 0), built=["sm_50", "sm_90a"])
    assert candidates("auto") == ["cpu"]
    assert "cu130" in device.unusable_gpus()[0]
    gpus((9, 4), built=["gfx942"])
    assert candidates("cuda") == ["cuda:0"]


def test_with_an_old_driver_a_run_takes_the_cpu_and_names_the_wheel(gpus, fscil):
    gpus((8, 0), starts=False)
    done = fscil("run", "digits/baseline", *TINY)
    assert done.code == 0
    assert "Update the driver, or install" in done.err
    assert "training on cpu" in done.err
    assert fscil("run", "digits/baseline", "--device", "cuda").code == 2


def test_the_layout_of_mps_trains_like_channels_last(monkeypatch):
    keys = ["runtime.precision=fp32", "train.muon_lr=0.02"]
    usual = smooth(make_trainer(*keys))
    assert device.Hardware(torch.device("mps")).layout == torch.contiguous_format
    list(usual.epoch(usual.accelerated(pytest.fail)))
    monkeypatch.setattr(device.Hardware, "layout", torch.contiguous_format)
    plain, seen = smooth(make_trainer(*keys)), []
    for module in plain.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.register_forward_pre_hook(lambda _, maps: seen.append(maps[0].is_contiguous()))
    list(plain.epoch(plain.accelerated(pytest.fail)))
    assert set(seen) == {True}
    torch.testing.assert_close(
        plain.model.state_dict(), usual.model.state_dict(), atol=2e-3, rtol=0
    )


def test_each_step_reseeds_mps(monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.mps, "manual_seed", seeds.append)
    StepSeeds(torch.device("mps"), 2).set(5)
    assert seeds == [2_000_006, 2_000_011]


def test_torchs_cache_counts_as_free_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (100, 10_000))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 3000)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 600)
    images = torch.zeros(1, 100, dtype=torch.uint8).numpy()
    assert [supply.fits(images, count, torch.device("cuda")) for count in (9, 10)] == [True, False]


def test_tiny_maps_train_without_garbage():
    trainer = make_trainer("backbone.name=resnet18")
    list(trainer.epoch(trainer.accelerated(pytest.fail)))
    assert max(weight.abs().max() for weight in trainer.model.parameters()) < 2


@pytest.mark.parametrize(
    ("key", "named"),
    [
        ("method.projection_width=4000000", "=64, or a smaller method.projection_width (or"),
        ("transform.size=1024", "=64, or a smaller transform.size (or"),
        ("train.batch_size=30000", "train.micro_batch=15000, or a smaller train.batch_size (or"),
        ("train.epochs=100000", "train.micro_batch=64 (or"),
        ("train.micro_batch=32", "train.micro_batch=16 (or"),
        ("train.way=4", "a smaller train.way or train.batch_size (or"),
    ],
)
def test_advice_names_the_key_that_is_too_large(key, named):
    assert named in memory_advice.for_training(load_recipe("cifar100/clom", [key]))


def test_sizes_past_any_memory_are_refused_at_once(fscil):
    too_wide = fscil("run", "digits/clom", "method.projection_width=100000000000000")
    assert (too_wide.code, "a smaller method.projection_width" in too_wide.err) == (1, True)
    too_many = fscil("run", "digits/clom", "runtime.previews=1000000000")
    assert (too_many.code, "runtime.previews: should be less than" in too_many.err) == (2, True)


def test_fp32_on_cuda_is_not_tf32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    device.set_up("cuda:0", load_recipe("digits/clom", ["runtime.precision=fp32"]).runtime)
    assert not torch.backends.cudnn.allow_tf32


@pytest.mark.slow
@pytest.mark.parametrize("keys", [[], ["train.optimizer=adamw", "train.lr=0.003"]])
def test_fp16_learns_as_fp32_does(keys):
    def losses(precision):
        small = ["data.base_images=12", "train.batch_size=24", "train.epochs=8"]
        words = [*keys, *on_tiny_vit(1), f"runtime.precision={precision}"]
        trainer = make_trainer(*words, recipe="digits/baseline", small=small)
        return [each.epoch_loss for each in train(trainer) if each.step % 3 == 0]

    half, full = losses("fp16"), losses("fp32")
    assert half != full
    assert half == pytest.approx(full, rel=0.05)
    assert half[-1] < 0.8 * half[0]


def test_in_fp16_all_optimisers_skip_a_step_that_overflows():
    trainer = make_trainer("runtime.precision=fp16", "train.muon_lr=0.02", "train.clip_norm=1")
    step, rows = trainer.step, next(trainer.batches(0))[:4]
    step.optimisers.set_lr(0.1)
    step(rows)
    before = {n: t.clone() for n, t in step.state().items() if "running" not in n}
    with trainer.model.head.negative.weight.register_hook(lambda gradient: gradient / 0):
        step(rows)
    after = {name: step.state()[name] for name in before}
    assert after.pop("loss_scale") == before.pop("loss_scale") / 2
    assert (before.pop("loss_scale.steps"), after.pop("loss_scale.steps")) == (1, 0)
    torch.testing.assert_close(after, before)


def test_a_card_with_tensor_cores_and_no_bf16_is_told_of_fp16(gpus, monkeypatch):
    gpus((7, 5), (6, 0))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda d: [(7, 5), (6, 0)][d.index])
    cards = [("cuda:0", "fp32"), ("cuda:0", "fp16"), ("cuda:1", "fp32"), ("cpu", "fp32")]
    told = [device.Hardware(torch.device(name), each).would_gain_from_fp16 for name, each in cards]
    assert told == [True, False, False, False]


def test_a_trial_copies_no_frozen_weight_and_a_step_may_change_none():
    trainer = make_trainer(*on_tiny_vit(), "backbone.tuning.name=lora", recipe="digits/baseline")
    sizes = [
        sum(t.numel() for t in state.values())
        for state in (trainer.step.frozen, trainer.step.moving_state())
    ]
    assert sizes[0] > sizes[1]
    assert not trainer.step.frozen.keys() & trainer.step.moving_state().keys()
    weight = next(iter(trainer.step.frozen.values()))
    trainer.model.head.after_step = lambda network: weight.mul_(0.9)
    with pytest.raises(InputError, match="changed the frozen weight"):
        train(trainer)


def test_a_rebound_buffer_is_refused_on_a_cpu_too():
    trainer = make_trainer()
    norm = next(m for m in trainer.model.modules() if isinstance(m, torch.nn.BatchNorm2d))
    trainer.model.head.start_epoch = lambda: setattr(norm.running_var, "data", norm.running_var + 0)
    with pytest.raises(InputError, match="change it in place"):
        train(trainer)


@pytest.mark.parametrize("options", [{"size": (5, 9), "antialias": True}, {"scale_factor": 1.7}])
def test_resampling_by_matrices_has_the_values_and_gradients_of_torchs(options):
    maps = torch.randn(1, 3, 6, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    theirs = functional.interpolate(maps, mode="bicubic", **options)
    with resampling._ByMatrices():
        ours = functional.interpolate(maps, mode="bicubic", **options)
    assert "Upsample" not in ours.grad_fn.name()
    gradients = [torch.autograd.grad(each.square().sum(), maps) for each in (ours, theirs)]
    torch.testing.assert_close((ours, gradients[0]), (theirs, gradients[1]), atol=1e-4, rtol=1e-4)


def test_a_failing_gpu_is_not_taken_for_a_wrong_image_size():
    def fails(images):
        raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")

    def fails_on_many(images):
        return fails(images) if len(images) > 2 else images

    backbone = make_trainer(*on_tiny_vit(1), recipe="digits/baseline").model.backbone
    for layers in (fails, fails_on_many):
        with pytest.raises(RuntimeError, match="CUBLAS"):
            backbone.at_any_size(layers, torch.zeros(4, 3, 12, 12))
