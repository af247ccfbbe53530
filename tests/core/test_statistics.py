import cv2
import numpy as np
import pytest
import skimage.data
from PIL import ImageCms

import napari_shadow as ns
from napari_shadow.core import colour
from napari_shadow.core.photo import as_photo, working_copy
from napari_shadow.io.bands import Band
from napari_shadow.io.photo_file import PhotoFile

PHOTO = skimage.data.coffee()
LIGHT = colour.to_linear(PHOTO / 255).astype(np.float32)
NOISE = np.random.default_rng(0).normal(1, 0.01, PHOTO.shape).astype(np.float32)


def with_hot_pixel(image, value):
    image[0, 0] = image[3, 3] = value
    return image


def shown(photo):
    return working_copy(photo, photo.shape).rgb


@pytest.mark.parametrize(
    ("image", "tolerance"),
    [
        (LIGHT, 1e-3),
        (LIGHT * NOISE, 0.02),
        (with_hot_pixel(PHOTO.astype(np.uint16) * 16, 65535), 0.005),
        (with_hot_pixel(PHOTO / 255, 20), 1e-3),
        (np.rint(PHOTO * (10000 / 255)).astype(np.int16), 1e-3),
        (0.2 * LIGHT * NOISE, 0.07),
        (np.rint(3000 * LIGHT * NOISE).astype(np.uint16), 0.07),
    ],
)
def test_a_scene_looks_the_same_however_it_is_stored(image, tolerance):
    photo = as_photo(image)
    assert np.abs(shown(photo) - PHOTO / 255).mean() < tolerance
    back = photo.encode(photo.decode(photo.pixels))
    np.testing.assert_allclose(back[4:], image[4:], rtol=1e-3, atol=1e-4)


def test_a_dark_photo_stays_dark_in_any_type():
    dark = PHOTO // 4
    for image in (dark / 255, dark * np.uint16(257), dark.astype(np.int32)):
        np.testing.assert_allclose(shown(as_photo(image)), dark / 255, atol=1e-5)


def test_a_photo_with_stretched_levels_looks_the_same_in_floats():
    stretched = PHOTO // 2 * 2
    np.testing.assert_allclose(shown(as_photo(stretched / 255)), stretched / 255, atol=1e-5)


def test_what_a_file_says_of_its_values_is_believed():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    wide = np.rint(LIGHT * 65535).astype(np.uint16)
    assert PhotoFile(wide, profile=profile).photo().tone.encoding == "srgb"
    gamma = ((b"gAMA", (100_000).to_bytes(4)),)
    assert PhotoFile(PHOTO * np.uint16(257), png_chunks=gamma).photo().tone.encoding == "linear"
    stored = np.rint((0.3 * LIGHT + 0.2) / 2.75e-5).astype(np.uint16)  # as Landsat stores it
    photo = PhotoFile(stored, stated_bands=(Band(scale=2.75e-5, offset=-0.2),) * 3).photo()
    assert np.abs(shown(photo) - PHOTO / 255).mean() < 0.07
    assert np.abs(1.0 * photo.encode(photo.decode(stored)) - stored).max() <= 1


def surrounded(image, shape, value):
    rows, columns = np.indices(image.shape[:2]) / np.array(image.shape[:2])[:, None, None] - 0.5
    outside = {
        "frame": np.maximum(np.abs(rows), np.abs(columns)) > 0.4,
        "bars": np.abs(rows) > 0.35,
        "circle": np.hypot(rows, 4 / 3 * columns) > 0.49,
        "diamond": np.abs(rows) + np.abs(columns) > 0.5,
    }[shape]
    return np.where(outside[..., None], np.uint8(value), image), outside


@pytest.mark.parametrize("value", [0, 255])
@pytest.mark.parametrize("shape", ["frame", "bars", "circle", "diamond"])
def test_a_plain_surround_is_outside_the_picture(scene, shape, value):
    image, outside = surrounded(scene.image, shape, value)
    assert np.array_equal(as_photo(image).valid, ~outside)
    assert np.array_equal(as_photo(image / 255).valid, ~outside)
    valid = as_photo(cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR)).valid
    assert (valid == outside).mean() < 0.004


def test_a_tile_at_the_edge_of_a_survey_has_a_surround(scene):
    outside = np.indices(scene.mask.shape).sum(axis=0) < 150
    assert np.array_equal(as_photo(scene.image * ~outside[..., None]).valid, ~outside)


def test_a_surround_is_not_shadow_and_is_not_relit(scene):
    image, outside = surrounded(scene.image, "circle", 0)
    found = ns.detect(image)
    assert not found.mask[outside].any()
    assert found.fraction == pytest.approx(scene.mask[~outside].mean(), abs=0.03)
    assert not ns.remove(image, scene.mask)[outside].any()


def test_paper_and_clipped_light_are_no_surround(scene):
    page = np.pad(
        np.where(skimage.data.text() < 90, 0, 255).astype(np.uint8), 20, constant_values=255
    )
    square = np.pad(np.full((200, 200), 120, np.uint8), 60, constant_values=255)
    soft = cv2.GaussianBlur(square, (0, 0), 20)
    sky = scene.image.copy()
    sky[:150] = 255
    assert [as_photo(image).valid for image in (page, square, soft, sky)] == [None] * 4
