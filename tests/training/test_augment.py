"""The batched transforms against torchvision's and Pillow's, image by image."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from torchvision.transforms import AutoAugment, AutoAugmentPolicy, RandomResizedCrop
from torchvision.transforms import functional as tv
from torchvision.transforms.autoaugment import _apply_op

from fscil_tui.errors import InputError
from fscil_tui.stages import Train
from fscil_tui.training import plan
from fscil_tui.training.augment import autoaugment
from fscil_tui.training.augment.augmenter import Augmenter, Operations
from fscil_tui.training.stage import Stage
from fscil_tui.transforms import Augmentation, Mixing, Overlapping, Transform


def noise(count, height=32, width=32):
    """Mid-range values, so that clipping between Pillow's two passes plays no part."""
    pixels = np.random.default_rng(0).integers(64, 192, (count, height, width, 3))
    return torch.tensor(pixels.astype(np.uint8))


def sizes(images):
    return np.tile(np.array(images.shape[1:3], dtype=float), (len(images), 1))


def planned(transform, sizes, batch_size=64, views=None, labels=None, **train):
    stage = Stage(Train(batch_size=batch_size, **train), views or [transform], [])
    return plan.training_plan(stage, transform, labels, np.array(sizes, dtype=float), 0, 0)


def applied(transform, images, rows, views=None):
    augmenter = Augmenter(transform, (0.0, 0.0, 0.0), (1 / 255,) * 3, 10)
    operations = list(map(Operations.of, views or [transform]))
    labels = torch.tensor(rows[:, plan.IMAGE]).long()
    return augmenter.for_training(images, labels, torch.tensor(rows), operations)


def augment(transform, images):
    rows = planned(transform, sizes(images), len(images))
    images = images[rows[:, plan.IMAGE].astype(int)]
    (outputs,), targets = applied(transform, images, rows)
    return images.permute(0, 3, 1, 2), rows, outputs, targets


def test_pad_crop_and_flip_equal_torchvision():
    sources, rows, outputs, _ = augment(Transform(crop="pad", flip=True), noise(64))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        top, left = int(row[plan.ROWS][0]) + 4, int(row[plan.COLUMNS][0]) + 4
        expected = tv.crop(tv.pad(source, [4]), top, left, 32, 32)
        expected = tv.hflip(expected) if row[plan.FLIP] else expected
        torch.testing.assert_close(output, expected.float())
    assert outputs.is_contiguous(memory_format=torch.channels_last)


def test_every_image_of_a_batch_has_its_own_draw():
    rows = planned(Transform(crop="pad", flip=True), np.full((4000, 2), 32.0), 4000)
    draws = np.stack([rows[:, plan.ROWS][:, 0], rows[:, plan.COLUMNS][:, 0], rows[:, plan.FLIP]], 1)
    assert len(np.unique(draws, axis=0)) == 9 * 9 * 2
    assert sorted(rows[:, plan.IMAGE]) == list(range(4000))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("shape", [(32, 32), (60, 90)])
def test_resized_crop_equals_pillow(interpolation, shape):
    transform = Transform(crop="resized", interpolation=interpolation)
    sources, rows, outputs, _ = augment(transform, noise(16, *shape))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        (top, height), (left, width) = row[plan.ROWS][:2].tolist(), row[plan.COLUMNS][:2].tolist()
        box = tv.to_pil_image(source).crop((left, top, left + width, top + height))
        expected = tv.pil_to_tensor(box.resize((32, 32), Image.Resampling[interpolation.upper()]))
        assert (output - expected).abs().max() < 1.5  # Pillow rounds after each axis


@pytest.mark.parametrize(
    ("shape", "min_area"), [((32, 32), 0.6), ((60, 90), 0.08), ((20, 90), 0.3)]
)
def test_resized_crop_boxes_follow_torchvisions_distribution(shape, min_area):
    torch.manual_seed(0)
    image = torch.empty(3, *shape)
    theirs = np.array(
        [RandomResizedCrop.get_params(image, [min_area, 1], [3 / 4, 4 / 3]) for _ in range(1500)]
    )
    transform = Transform(crop="resized", min_area=min_area)
    rows = planned(transform, np.tile(shape, (6000, 1)).astype(float), 64)
    (top, height), (left, width) = rows[:, plan.ROWS].T[:2], rows[:, plan.COLUMNS].T[:2]
    for ours, reference in zip((top, left, height, width), theirs.T, strict=True):
        assert ks_2samp(ours, reference).pvalue > 0.001


@pytest.mark.parametrize("shape", [(32, 32), (50, 75)])
def test_test_transform_is_resize_then_centre_crop(shape):
    transform, images = Transform(test_resize=36, interpolation="bicubic"), noise(4, *shape)
    rows = torch.tensor(plan.evaluation_plan(transform, sizes(images)))
    mean, deviation = (0.5, 0.4, 0.3), (0.2, 0.25, 0.3)
    outputs = Augmenter(transform, mean, deviation, 10).for_evaluation(images, rows)
    for image, output in zip(images, outputs, strict=True):
        resized = tv.resize(Image.fromarray(image.numpy()), 36, tv.InterpolationMode.BICUBIC)
        expected = tv.normalize(tv.to_tensor(tv.center_crop(resized, 32)), mean, deviation)
        assert (output - expected).abs().max() < 1.5 / 255 / 0.2


def test_jitter_equals_torchvisions_three_adjustments():
    sources, rows, outputs, _ = augment(Transform(jitter=0.4), noise(24))
    orders = set()
    for source, row, output in zip(sources, rows, outputs, strict=True):
        expected, order = source / 255, []
        for factor, of_grey, of_mean in row[plan.JITTER].reshape(3, 3):
            order.append("saturation" if of_grey else "contrast" if of_mean else "brightness")
            expected = getattr(tv, f"adjust_{order[-1]}")(expected, float(factor))
            assert 0.6 <= factor <= 1.4
        torch.testing.assert_close(output / 255, expected, atol=1e-4, rtol=0)
        assert len(set(order)) == 3
        orders.add(tuple(order))
    assert len(orders) == 6


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_a_mixed_image_holds_each_source_in_its_labels_share(kind):
    flat = torch.arange(8, dtype=torch.uint8)[:, None, None, None].expand(8, 32, 32, 3)
    _, _, outputs, targets = augment(Transform(**{kind: Mixing(probability=1.0)}), flat)
    expected = targets.share * targets.labels + (1 - targets.share) * targets.others
    assert 0 < targets.share[0] < 1
    torch.testing.assert_close(outputs.mean(dim=(1, 2, 3)), expected)


def test_batches_are_mixed_as_often_as_asked():
    transform = Transform(mixup=Mixing(probability=0.4), cutmix=Mixing(probability=0.3))
    rows = planned(transform, np.full((4000, 2), 32.0), 2)[::2]
    assert (rows[:, plan.BLEND] < 1).mean() == pytest.approx(0.4, abs=0.04)
    assert rows[:, plan.PATCH].any(axis=1).mean() == pytest.approx(0.3, abs=0.04)


def test_hue_and_greyscale_equal_torchvisions_in_any_order():
    transform = Transform(jitter=0.4, hue=0.5, jitter_probability=0.8, greyscale=0.2)
    sources, rows, outputs, _ = augment(transform, noise(200, 32, 32))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        steps = [
            ("saturation" if of_grey else "contrast" if of_mean else "brightness", factor)
            for factor, of_grey, of_mean in row[plan.JITTER].reshape(3, 3)
        ]
        shift, place = row[plan.HUE]
        steps.insert(int(place), ("hue", shift))
        expected = source / 255
        for name, amount in steps:
            expected = getattr(tv, f"adjust_{name}")(expected, float(amount))
        expected = tv.rgb_to_grayscale(expected, 3) if row[plan.GREY] else expected
        torch.testing.assert_close(output / 255, expected, atol=1e-4, rtol=0)
    assert set(rows[:, plan.HUE][:, 1]) == {0, 1, 2, 3}
    assert rows[:, plan.GREY].mean() == pytest.approx(0.2, abs=0.08)
    assert (rows[:, plan.HUE][:, 0] != 0).mean() == pytest.approx(0.8, abs=0.08)


def test_cutout_is_torchvisions_erase_around_a_random_pixel():
    sources, rows, outputs, _ = augment(Transform(cutout=16), noise(100))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        top, bottom, left, right = row[plan.CUTOUT].clip(0, 32).astype(int)
        expected = tv.erase(source, top, left, bottom - top, right - left, torch.tensor(0))
        torch.testing.assert_close(output, expected.float())
    assert {8, 16} <= set(np.ptp(rows[:, plan.CUTOUT][:, :2].clip(0, 32), axis=1))


@pytest.mark.parametrize("name", AutoAugment()._augmentation_space(10, (32, 32)))
def test_each_autoaugment_operation_equals_torchvisions(name):
    magnitudes, signed = AutoAugment()._augmentation_space(10, (32, 32))[name]
    cases = [(level, sign) for level in range(10) for sign in ((-1, 1) if signed else (1,))]
    images = (noise(len(cases)).float() ** 2 / 150).byte()  # an uneven histogram
    images[0, :, :, 0] = 7  # a flat channel has nothing to stretch
    rows = planned(Transform(autoaugment="cifar10", autoaugment_probability=0.0), sizes(images))
    slots = [autoaugment.operation(name, level, sign, 32) for level, sign in cases]
    rows[:, plan.AUTOAUGMENT][:, autoaugment.SLOT_WIDTH :] = slots
    (outputs,), _ = applied(Transform(autoaugment="cifar10"), images, rows)
    for image, output, (level, sign) in zip(images, outputs, cases, strict=True):
        magnitude = sign * float(magnitudes[level]) if magnitudes.dim() else 0.0
        bilinear = tv.InterpolationMode.BILINEAR
        expected = _apply_op(image.permute(2, 0, 1), name, magnitude, bilinear, None)
        errors = (output - expected).abs()
        assert errors.max() <= 1.001, (level, sign)  # a level that rounds the other way
        assert errors.mean() < 0.25, (level, sign)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["cifar10", "imagenet"])
def test_autoaugment_draws_as_torchvisions_policy_does(policy):
    torch.manual_seed(0)
    image = (noise(1, 12, 12).float() ** 2 / 150).byte()
    _, _, ours, _ = augment(Transform(size=12, autoaugment=policy), image.expand(1500, -1, -1, -1))
    reference = AutoAugment(AutoAugmentPolicy(policy), tv.InterpolationMode.BILINEAR)
    theirs = torch.stack([reference(image[0].permute(2, 0, 1)) for _ in range(1000)]).float()
    for measure in (torch.mean, torch.std):
        samples = [measure(each, dim=(1, 2, 3)).round() for each in (ours, theirs)]
        assert ks_2samp(*samples).pvalue > 0.001


def test_views_are_independent_and_have_their_own_size():
    large = Augmentation(crop="resized", min_area=0.1, max_area=0.2, square_crop=True)
    small = Overlapping(size=12, crop="resized", min_area=0.05, max_area=0.1, earlier_view=1)
    views, images = [large, large, small], noise(300)
    rows = planned(Transform(), sizes(images), views=views)
    outputs, _ = applied(Transform(), images, rows, views)
    assert [each.shape[2:] for each in outputs] == [(32, 32), (32, 32), (12, 12)]
    first, second, third = (rows[:, view * plan.WIDTH :] for view in range(3))
    assert abs(np.corrcoef(first[:, 1], second[:, 1])[0, 1]) < 0.2
    assert (first[:, plan.ROWS][:, 1] == first[:, plan.COLUMNS][:, 1]).all()
    assert set(first[:, plan.ROWS][:, 1]) == {10, 11, 12, 13, 14}

    def mask(row):
        (top, height), (left, width) = (
            row[axis][:2].astype(int) for axis in (plan.ROWS, plan.COLUMNS)
        )
        pixels = np.zeros((32, 32), dtype=bool)
        pixels[top : top + height, left : left + width] = True
        return pixels

    def overlapping(others):
        pairs = zip(map(mask, third), map(mask, others), strict=True)
        return np.mean([(own & other).sum() >= 0.1 * own.sum() for own, other in pairs])

    assert overlapping(first) < 0.7 < 0.97 < overlapping(second)


def test_half_of_the_crops_are_padded_and_half_resized():
    rows = planned(Transform(crop="pad_or_resized", max_area=0.5), np.full((2000, 2), 32))
    assert (rows[:, plan.ROWS][:, 1] == 32).mean() == pytest.approx(0.5, abs=0.05)


def test_an_episode_takes_rounds_of_the_same_classes():
    labels, shapes = np.arange(60) % 6, np.full((60, 2), 8)
    rows = planned(Transform(), shapes, 12, labels=labels, way=4, episodes=30)
    episodes = rows[:, plan.IMAGE].astype(int).reshape(30, 3, 4)
    for episode in episodes:
        assert len(set(episode.flat)) == 12
        assert (labels[episode] == labels[episode[0]]).all()
        assert len(set(labels[episode[0]])) == 4
    assert set(labels[episodes[:, 0, 0]]) == set(range(6))
    with pytest.raises(InputError, match="11 images from each of 4 classes"):
        planned(Transform(), shapes, 44, labels=labels, way=4)
