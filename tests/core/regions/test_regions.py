from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d
from scipy.spatial.distance import cdist
from skimage import measure, segmentation

import napari_shadow as ns
from napari_shadow.core import colour
from napari_shadow.core.backend import CPU
from napari_shadow.core.regions import textons
from napari_shadow.core.regions.graph import build_regions
from napari_shadow.core.regions.segmentation import mean_shift
from napari_shadow.core.regions.superpixels import slic


def impurity(labels, mask):
    shadow, area = np.bincount(labels.ravel(), mask.ravel()), np.bincount(labels.ravel())
    return np.minimum(shadow, area - shadow).sum() / mask.size


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.integers(1, 60))
def test_superpixels_are_connected_and_numbered_without_gaps(seed, height, width, count):
    lab = np.random.default_rng(seed).uniform(0, 60, (height, width, 3)).astype(np.float32)
    labels = slic(lab, count)
    assert np.bincount(labels.ravel()).all()
    assert measure.label(labels + 1, connectivity=1).max() == labels.max() + 1


def test_superpixels_follow_shadows_as_well_as_scikit_image(scene):
    ours = slic(colour.to_lab(scene.image.astype(np.float32) / 255), 400)
    assert 350 < ours.max() < 500
    assert impurity(ours, scene.mask) < 1.2 * impurity(
        segmentation.slic(scene.image, 400), scene.mask
    )


@given(st.integers(0, 999))
def test_mean_shift_equals_the_plain_iteration(seed):
    points = np.random.default_rng(seed).normal(0, 0.45, (40, 5))
    modes = points
    for _ in range(50):
        near = cdist(modes, points) < 1
        modes = near @ points / near.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(mean_shift(points), modes, atol=2e-3)


def test_merging_leaves_fewer_regions_that_still_respect_the_shadow(scene):
    merged, unmerged = ns.segment(scene.image), ns.segment(scene.image, bandwidth=0)
    assert merged.min() == 1
    assert merged.max() < unmerged.max() / 3
    assert impurity(merged, scene.mask) < 0.015


def test_regions_of_a_large_photo_follow_its_edges_to_the_pixel():
    y, x = np.mgrid[:1200, :1600]
    disc = np.hypot(y - 600, x - 800) < 400
    labels = ns.segment(np.where(disc, 60, 200).astype(np.uint8))
    assert labels.shape == disc.shape
    assert impurity(labels, disc) * disc.size < 400  # of an outline of 2,500 pixels


@given(st.integers(0, 999))
def test_adjacency_and_histograms_equal_a_loop_over_pixels(seed):
    rng = np.random.default_rng(seed)
    labels, bins = rng.permutation(np.arange(42) % 5).reshape(6, 7), rng.integers(4, size=(6, 7))
    regions = build_regions(labels, np.ones((6, 7), bool))
    borders = Counter(
        tuple(sorted((labels[y, x], labels[v, u])))
        for y, x in np.ndindex(6, 7)
        for v, u in ((y + 1, x), (y, x + 1))
        if v < 6 and u < 7 and labels[y, x] != labels[v, u]
    )
    assert dict(zip(map(tuple, regions.pairs), regions.borders, strict=True)) == borders
    expected = [[(bins[labels == r] == b).mean() for b in range(4)] for r in range(5)]
    np.testing.assert_allclose(regions.histograms(bins, 4), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(31, 40), (1, 3)])
def test_mr8_equals_38_plain_convolutions(shape):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    padded = np.pad(image, textons.RADIUS, mode="symmetric")
    expected = []
    for filters in textons.filter_bank():
        full = np.array([convolve2d(padded, kernel, "valid") for kernel in filters])
        expected += [*np.abs(full[:18]).reshape(3, 6, *shape).max(axis=1), full[18]]
    assert textons.filter_bank().shape == (2, 19, 49, 49)
    found = textons.mr8_responses(image, CPU)
    np.testing.assert_allclose(found, np.array(expected)[:, ::2, ::2], atol=1e-5)


def test_each_pixel_gets_its_nearest_texton():
    rng = np.random.default_rng(0)
    responses, codebook = (rng.normal(size=s).astype(np.float32) for s in ((8, 50, 50), (128, 8)))
    expected = cdist(textons.weber_normalise(responses), codebook).argmin(axis=1)
    assert (textons.nearest_textons(responses, codebook).ravel() == expected).all()
