import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab
from skimage.metrics import structural_similarity

from napari_shadow.core import colour, metrics, tiling
from napari_shadow.core.masks import as_mask
from napari_shadow.core.photo import as_photo, spread

seeds = st.integers(0, 999)


@given(seeds)
def test_cielab_equals_scikit_image_and_inverts(seed):
    rgb = np.random.default_rng(seed).random((6, 6, 3)).astype(np.float32) ** 3
    np.testing.assert_allclose(colour.to_exact_lab(rgb), rgb2lab(rgb.astype(float)), atol=2e-3)
    np.testing.assert_allclose(colour.from_exact_lab(colour.to_exact_lab(rgb)), rgb, atol=1e-4)


@given(seeds, st.integers(21, 900), st.integers(21, 900))
def test_enlarging_by_tiles_equals_one_resize(seed, height, width):
    small = np.random.default_rng(seed).random((13, 20)).astype(np.float32)
    result = np.empty((height, width), np.float32)
    for window in tiling.tiles(result.shape):
        result[window] = tiling.enlarge(small, result.shape, window)
    np.testing.assert_allclose(result, cv2.resize(small, (width, height)), atol=1e-3)


def test_spread_copies_the_nearest_known_value():
    values = np.arange(16).reshape(2, 8)
    assert spread(values, (values == 0) | (values == 7)).tolist() == [[0] * 4 + [7] * 4] * 2


@pytest.mark.parametrize(
    "save",
    [
        lambda m: m.astype(np.uint8),
        lambda m: m * np.int32(3),
        lambda m: np.where(m, 250, 20).astype(np.uint8),
        lambda m: m * np.uint16(65535),
        lambda m: np.where(m, 0.9, 0.1),
        lambda m: m[..., None] * np.uint8([255, 0, 0]),
        lambda m: m[..., None] * np.uint8([0, 0, 0, 255]),
        lambda m: m[..., None] * np.uint8([255, 255, 255, 0]) + np.uint8([0, 0, 0, 255]),
    ],
)
def test_masks_read_the_same_however_they_were_saved(scene, save):
    assert (as_mask(save(scene.mask), scene.mask.shape) == scene.mask).all()


def test_mask_errors_pool_pixels():
    first = metrics.mask_errors(np.array([1, 0, 1, 0], bool), np.array([1, 1, 0, 0], bool))
    second = metrics.mask_errors(np.array([1, 1, 1, 0], bool), np.array([1, 1, 0, 0], bool))
    expected = {
        "n": 2,
        "ber": 37.5,
        "shadow": 25,
        "lit": 50,
        "iou": 0.5,
        "f1": 2 / 3,
        "fraction_error": 12.5,
    }
    assert (first + second).summary() == expected
    assert metrics.mask_errors(np.zeros(3, bool), np.zeros(3, bool)).summary()["ber"] is None


def test_removal_errors_equal_their_definition(scene):
    photos = as_photo(scene.image), as_photo(scene.free)
    found = metrics.removal_errors(*photos, scene.mask, native=True).summary()
    error = np.abs(rgb2lab(scene.image) - rgb2lab(scene.free)).sum(axis=2)
    assert found["mae_shadow"] == pytest.approx(error[scene.mask].mean(), abs=1e-3)
    assert found["mae_lit"] == pytest.approx(error[~scene.mask].mean(), abs=1e-3)
    windowed = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    ssim = structural_similarity(scene.image, scene.free, **windowed)
    assert found["ssim"] == pytest.approx(ssim, abs=1e-4)
    squared = ((scene.image / 255 - scene.free / 255) ** 2).mean()
    assert found["psnr"] == pytest.approx(-10 * np.log10(squared), abs=1e-3)
