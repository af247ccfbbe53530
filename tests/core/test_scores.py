"""Seams, harm and pages on pictures whose answer is known, and masks from pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.color import lab2rgb

from napari_shadow.core import metrics, unpaired
from napari_shadow.core.pairs import mask_from_pair
from napari_shadow.core.photo import as_photo

ROWS, COLUMNS = np.indices((480, 480))
LEFT = COLUMNS < 200


def grey(lightness):
    levels, places = np.unique(lightness, return_inverse=True)
    return as_photo(lab2rgb(np.outer(levels, [1.0, 0, 0]))[places].astype(np.float32))


def test_a_step_and_a_rim_are_measured_in_cielab():
    lightness = np.where(np.abs(COLUMNS - 199.5) < 2, 60, np.where(LEFT, 46, 54))
    found = unpaired.seam_errors(grey(lightness), LEFT).summary()
    assert found == pytest.approx({"n": 1, "step": 8, "rim": 10, "photos_over_5": 100}, abs=0.02)
    assert unpaired.seam_errors(grey(lightness), LEFT & ~LEFT).photos == 0


def test_the_edge_of_the_data_is_no_seam():
    valid = ROWS < 100
    result = grey(np.where(LEFT, 47, 50) * valid)
    found = unpaired.seam_errors(result, LEFT & valid, valid)
    assert (found.step, found.rim) == pytest.approx((3, 0), abs=0.02)


@pytest.mark.parametrize(("change", "seen"), [(9, False), (11, True)])
def test_harm_counts_visible_changes_clear_of_the_shadow(change, seen):
    before, after = grey(np.full(LEFT.shape, 50)), grey(50 + change * (COLUMNS < 242))
    assert unpaired.harm_errors(after, before, LEFT).changed == pytest.approx(12.5 * seen)
    assert unpaired.harm_errors(after, before, None).changed == pytest.approx(242 / 4.8 * seen)


def test_pages_forgive_exposure_and_nothing_else():
    truth = np.full((480, 480, 3), 0.5, np.float32)
    uneven = truth * np.where(COLUMNS < 240, 0.8, 1.2)[..., None] * (0.5, 0.7, 0.9)
    assert unpaired.page_errors(as_photo(uneven), as_photo(truth)).psnr == pytest.approx(20)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(12, 28))
def test_no_data_scores_as_if_it_were_cut_off(seed, edge):
    rng = np.random.default_rng(seed)
    result, free = rng.random((2, 30, 30, 3), np.float32)
    known, mask = COLUMNS[:30, :30] < edge, ROWS[:30, :30] < rng.integers(3, 27)
    whole = metrics.removal_errors(
        as_photo(result), as_photo(free), mask & known, known, native=True
    )
    photos = as_photo(result[:, :edge]), as_photo(free[:, :edge])
    cut = metrics.removal_errors(*photos, mask[:, :edge], native=True)
    for key in ("mae_shadow", "mae_lit", "mae_band", "psnr"):
        assert whole.summary()[key] == pytest.approx(cut.summary()[key], rel=1e-4)


def test_a_pair_gives_its_shadow_whatever_the_exposure(scene):
    mask, known = mask_from_pair(as_photo(scene.image), as_photo(scene.free / 255 * 0.85))
    assert known is None
    assert metrics.mask_errors(mask, scene.mask).summary()["iou"] > 0.95
    assert not mask[scene.dark_patch & ~scene.mask].any()


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_pair_with_no_shadow_gives_none(scene, noise):
    other = scene.free / 255 * 0.9 + np.random.default_rng(0).normal(0, noise, scene.free.shape)
    assert not mask_from_pair(as_photo(other), as_photo(scene.free))[0].any()
