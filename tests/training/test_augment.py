"""The batched transforms against torchvision's and Pillow's, image by image."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from torchvision.transforms import RandomResizedCrop
from torchvision.transforms import functional as tv

from fscil_tui.recipe.schema import Mixing, Transform
from fscil_tui.training import plan
from fscil_tui.training.augment import Augmenter


def noise(count, height=32, width=32):
    """Mid-range values, so that clipping between Pillow's two passes plays no part."""
    pixels = np.random.default_rng(0).integers(64, 192, (count, height, width, 3))
    return torch.tensor(pixels.astype(np.uint8))


def sizes(images):
    return np.tile(np.array(images.shape[1:3], dtype=float), (len(images), 1))


def augment(transform, images, batch_size=None):
    rows = plan.training_plan(transform, sizes(images), batch_size or len(images), 0, 0)
    chosen = torch.tensor(rows[:, plan.IMAGE]).long()
    augmenter = Augmenter(transform, (0.0, 0.0, 0.0), (1 / 255,) * 3, 10)
    outputs, targets = augmenter.for_training(images[chosen], chosen, torch.tensor(rows))
    return images[chosen].permute(0, 3, 1, 2), rows, outputs, targets


def test_pad_crop_and_flip_equal_torchvision():
    sources, rows, outputs, _ = augment(Transform(crop="pad", flip=True), noise(64))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        top, left = int(row[plan.ROWS][0]) + 4, int(row[plan.COLUMNS][0]) + 4
        expected = tv.crop(tv.pad(source, [4]), top, left, 32, 32)
        expected = tv.hflip(expected) if row[plan.FLIP] else expected
        torch.testing.assert_close(output, expected.float())
    assert outputs.is_contiguous(memory_format=torch.channels_last)


def test_every_image_of_a_batch_has_its_own_draw():
    rows = plan.training_plan(
        Transform(crop="pad", flip=True), np.full((4000, 2), 32.0), 4000, 0, 0
    )
    draws = np.stack([rows[:, plan.ROWS][:, 0], rows[:, plan.COLUMNS][:, 0], rows[:, plan.FLIP]], 1)
    assert len(np.unique(draws, axis=0)) == 9 * 9 * 2
    assert sorted(rows[:, plan.IMAGE]) == list(range(4000))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("shape", [(32, 32), (60, 90)])
def test_resized_crop_equals_pillow(interpolation, shape):
    transform = Transform(crop="resized", interpolation=interpolation)
    sources, rows, outputs, _ = augment(transform, noise(16, *shape))
    for source, row, output in zip(sources, rows, outputs, strict=True):
        (top, height), (left, width) = row[plan.ROWS][:2], row[plan.COLUMNS][:2]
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
    rows = plan.training_plan(transform, np.tile(shape, (6000, 1)).astype(float), 64, 0, 0)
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
    rows = plan.training_plan(transform, np.full((4000, 2), 32.0), 2, 0, 0)[::2]
    assert (rows[:, plan.BLEND] < 1).mean() == pytest.approx(0.4, abs=0.04)
    assert rows[:, plan.PATCH].any(axis=1).mean() == pytest.approx(0.3, abs=0.04)
