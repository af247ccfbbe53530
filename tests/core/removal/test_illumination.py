from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core import metrics
from napari_shadow.core.backend import CPU
from napari_shadow.core.learning.platt import expit
from napari_shadow.core.photo import coverage, resize
from napari_shadow.core.removal import edges
from napari_shadow.core.removal.lighting import plain_field
from napari_shadow.core.rendering import render_scene


@pytest.mark.parametrize("roughen", [cv2.dilate, cv2.erode])
def test_a_rough_mask_leaves_no_outline(scene, roughen):
    exact, square = scene.mask.astype(np.uint8), np.ones((5, 5), np.uint8)
    band = cv2.morphologyEx(exact, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) > 0
    errors = [
        np.abs(ns.remove(scene.image, mask) - 1.0 * scene.free)[band].mean()
        for mask in (exact, roughen(exact, square))
    ]
    assert errors[1] < errors[0] + 3 < 12


def test_a_deep_blue_shadow_on_a_crushed_channel_leaves_no_cast(scene):
    def develop(image):
        grey = image.mean(axis=2, keepdims=True)
        return np.clip(1.15 * (grey + 1.7 * (image - grey)) - 30, 0, 255).astype(np.uint8)

    image, free = develop(scene.image), develop(scene.free)
    error = metrics.lab_error(
        *(cv2.blur(x, (7, 7)) / 255 for x in (ns.remove(image, scene.mask), free))
    )
    before = metrics.lab_error(image / 255, free / 255)
    assert error[scene.mask].mean() < before[scene.mask].mean() / 4


def test_dapples_finer_than_the_working_size_are_followed():
    rng = np.random.default_rng(0)
    leaves = cv2.GaussianBlur(rng.normal(size=(1200, 1600)), (0, 0), 6)
    matte = cv2.GaussianBlur(1.0 * (leaves > 0.01), (0, 0), 1.2)[..., None]
    free = rng.normal(0, 2, (1200, 1600, 1)) + np.array([176, 168, 152])
    image = (free * (1 - matte * (0.85, 0.8, 0.7)) ** (1 / 2.2)).astype(np.uint8)
    left = np.abs(ns.remove(image, matte[..., 0] > 0.5) - free).mean()
    assert left < 0.2 * np.abs(image - free).mean()


@given(st.integers(1, 9000), st.integers(1, 9000))
def test_edges_are_followed_in_small_steps_up_to_the_photo_s_size(height, width):
    areas = [320 * 240, *map(np.prod, edges.larger_sizes((240, 320), (height, width)))]
    assert all(1 < after / before < 10 for before, after in pairwise(areas))
    assert areas[-1] > 0.6 * min(height * width, edges.LARGEST_AREA)


def test_following_edges_by_tiles_equals_one_pass_over_the_whole(monkeypatch):
    scene = render_scene(3, (500, 700))
    rgb, network = (
        scene.image / np.float32(255),
        ns.load_model("illumination").illumination.edge_network,
    )
    logits, field = 16 * coverage(scene.mask, (200, 280)) - 8, plain_field(np.full((2, 2, 3), 1.5))
    tiled = edges.follow_edges(network, CPU, rgb, logits, field)
    monkeypatch.setattr(edges, "MARGIN", 1000)
    whole = edges.follow_edges(network, CPU, rgb, logits, field)
    assert np.abs(expit(tiled[0]) - expit(whole[0])).max() < 0.05
    assert np.abs(whole[0] - resize(logits, (500, 700))).max() > 1
