import cv2
import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core.photo import as_photo
from napari_shadow.core.removal.lighting import GAMMA, Adjustment, Lighting, restore
from napari_shadow.core.upsampling import GuidedField


@pytest.mark.parametrize("roughen", [cv2.dilate, cv2.erode])
def test_a_rough_mask_leaves_no_outline(scene, roughen):
    exact, square = scene.mask.astype(np.uint8), np.ones((5, 5), np.uint8)
    band = cv2.morphologyEx(exact, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) > 0
    errors = [
        np.abs(ns.remove(scene.image, mask) - 1.0 * scene.free)[band].mean()
        for mask in (exact, roughen(exact, square))
    ]
    assert errors[1] < errors[0] + 3 < 12


def test_a_sun_fleck_is_not_relit_twice_but_a_pale_stone_is_relit():
    lit, depth = np.array([0.5, 0.48, 0.45], np.float32), np.array([2.4, 2.0, 1.4], np.float32)
    shade = lit * np.exp(-depth / GAMMA)
    photo, ones = as_photo(np.array([[shade, lit, 1.6 * shade]])), np.ones((1, 3), np.float32)
    fields = (ones[..., None] * values for values in (depth, shade))
    result = restore(Lighting(photo, GuidedField(0 * ones, ones), *fields), Adjustment())
    np.testing.assert_allclose(
        result[0], [lit, lit, 1.6 * lit], atol=0.09
    )  # relit twice, the fleck is 1
