"""What every detector and remover promises."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core import colour, metrics
from napari_shadow.core.methods import DETECTORS, REMOVERS
from napari_shadow.core.photo import as_photo
from napari_shadow.core.rendering import render_scene

detectors = pytest.mark.parametrize("method", DETECTORS)
removers = pytest.mark.parametrize("method", [name for name in REMOVERS if name != "page"])
ENCODINGS = {
    "16-bit": lambda image: image * np.uint16(257),
    "12-bit": lambda image: np.rint(image * (4095 / 255)).astype(np.uint16),
    "big-endian": lambda image: (image * np.uint16(257)).astype(">u2"),
    "float": lambda image: image / 255,
    "float to 255": lambda image: image.astype(np.float32),
    "int64": lambda image: image.astype(np.int64),
    "alpha": lambda image: np.dstack([image, np.full(image.shape[:2], 200, np.uint8)]),
}


def ber(found, truth):
    return metrics.mask_errors(found, truth).summary()["ber"]


def shadow_error(clean, scene):
    errors = metrics.removal_errors(as_photo(clean), as_photo(scene.free), scene.mask, native=True)
    return errors.summary()["mae_shadow"]


def test_importing_loads_no_gui_and_no_gpu():
    code = "import sys, napari_shadow as ns; ns.detect; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "napari_shadow.api" in loaded
    assert not {"napari", "qtpy", "cupy", "torch", "sklearn"} & set(loaded)


@detectors
def test_detectors_find_a_rendered_shadow(method, scene):
    found = ns.detect(scene.image, method)
    assert (found.mask.dtype, found.probability.dtype) == (bool, np.float32)
    assert 0 <= found.probability.min() < found.probability.max() <= 1
    assert ber(found.mask, scene.mask) < 6
    assert found.with_sensitivity(0.1).fraction < found.with_sensitivity(0.9).fraction


@detectors
def test_large_photos_get_edges_at_their_own_size(method):
    y, x = np.mgrid[:1800, :2400]
    shade = x + 0.4 * y < 1400  # as of a wall
    grain = cv2.resize(np.random.default_rng(0).normal(1, 0.04, (450, 600)), (2400, 1800))
    image = np.where(shade[..., None], [62, 68, 84], [180, 170, 155]) * grain[..., None]
    wrong = ns.detect(image.astype(np.uint8), method).mask != shade
    assert wrong.sum() < np.hypot(1800, 0.4 * 1800)  # under a pixel along the outline


@detectors
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_mask(method, encoding, scene):
    found = ns.detect(ENCODINGS[encoding](scene.image), method).mask
    assert (found == ns.detect(scene.image, method).mask).mean() > 0.99


def test_linear_light_is_understood(scene):
    linear = colour.to_linear(scene.image / 255)
    assert (ns.detect(linear, encoding="linear").mask == ns.detect(scene.image).mask).mean() > 0.99
    clean = colour.to_srgb(ns.remove(linear, scene.mask, encoding="linear"))
    assert np.abs(clean * 255 - ns.remove(scene.image, scene.mask)).mean() < 0.5


@detectors
@pytest.mark.parametrize("colour", [(0, 0, 0), (30, 40, 70), (128, 128, 128), (255, 255, 255)])
def test_a_flat_colour_has_no_shadow(method, colour):
    assert not ns.detect(np.full((60, 80, 3), colour, np.uint8), method).mask.any()


@detectors
def test_a_scene_without_shadows_is_left_nearly_unmarked(method, scene):
    assert ns.detect(scene.free, method).mask[~scene.dark_patch].mean() < 0.05


@detectors
def test_transparent_pixels_are_neither_shadow_nor_evidence(method, scene):
    image = ENCODINGS["alpha"](scene.image)
    image[:, :60, 3] = 0
    found = ns.detect(image, method)
    image[:, :60, :3] = 0
    assert (ns.detect(image, method).mask == found.mask).all()
    assert not found.mask[:, :60].any()
    assert found.fraction == pytest.approx(found.mask[:, 60:].mean())
    assert not ns.detect(np.zeros((20, 20, 4), np.uint8), method).mask.any()


@detectors
def test_strokes_are_obeyed(method, scene):
    strokes = np.zeros(scene.mask.shape, np.uint8)
    strokes[5:12, 5:12], strokes[90:97, 125:132] = 1, 2
    mask = ns.detect(scene.image, method, strokes=strokes).mask
    assert mask[strokes == 1].all()
    assert not mask[strokes == 2].any()


@pytest.mark.parametrize("method", ["deep", "lookop-mrf"])
def test_a_dab_fixes_the_thing_and_spoils_nothing(method, scene):
    strokes = np.zeros(scene.mask.shape, np.uint8)
    strokes[198:204, 42:48] = 2 if ns.detect(scene.image, method).mask[200, 45] else 1
    mask = ns.detect(scene.image, method, strokes=strokes).mask
    assert (mask[scene.dark_patch] == (strokes.max() == 1)).mean() > 0.8
    assert ber(mask[~scene.dark_patch], scene.mask[~scene.dark_patch]) < 6


@pytest.mark.parametrize("method", [*DETECTORS, *REMOVERS])
@settings(max_examples=8)
@given(st.sampled_from([1, 2, 7, 50, 3000]), st.sampled_from([1, 3, 41]), st.booleans())
def test_any_size_works(method, long, short, upright):
    shape = (long, short) if upright else (short, long)
    rng = np.random.default_rng(0)
    image = rng.integers(256, size=(*shape, 3), dtype=np.uint8)
    if method in DETECTORS:
        assert np.isfinite(ns.detect(image, method).probability).sum() == long * short
    else:
        assert ns.remove(image, rng.random(shape) < 0.4, method).shape == image.shape


@removers
def test_removers_relight_the_shadow_and_leave_the_rest(method, scene):
    before = scene.image.copy()
    clean = ns.remove(scene.image, scene.mask, method)
    assert shadow_error(clean, scene) < shadow_error(scene.image, scene) / 4
    far = cv2.dilate(scene.mask.astype(np.uint8), np.ones((25, 25))) == 0
    assert (clean[far] == before[far]).all()
    assert (scene.image == before).all()
    assert (
        shadow_error(ns.remove(scene.image, method=method), scene) < shadow_error(before, scene) / 3
    )


@removers
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_removal_keeps_shape_type_and_alpha(method, encoding, scene):
    image = ENCODINGS[encoding](scene.image)
    clean = ns.remove(image, scene.mask, method)
    assert (clean.shape, clean.dtype) == (image.shape, image.dtype)
    assert (clean[..., 3:] == image[..., 3:]).all()
    assert shadow_error(clean, scene) < shadow_error(scene.image, scene) / 4


@removers
def test_grey_photos_are_relit(method, scene):
    grey, free = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (scene.image, scene.free))
    clean = ns.remove(grey, scene.mask, method)
    assert clean.shape == grey.shape
    assert clean[scene.mask].mean() == pytest.approx(free[scene.mask].mean(), rel=0.1)


@removers
@pytest.mark.parametrize("fill", [False, True])
def test_no_shadow_or_no_light_returns_a_copy_of_the_input(method, fill, scene):
    clean = ns.remove(scene.image, np.full(scene.mask.shape, fill), method)
    assert (clean == scene.image).all()
    assert not np.shares_memory(clean, scene.image)


@removers
def test_strength_balance_and_tint(method, scene):
    none, half, full = (ns.remove(scene.image, scene.mask, method, strength=s) for s in (0, 0.5, 1))
    assert (none == scene.image).all()
    assert none.mean() < half.mean() < full.mean()
    red, _, blue = (ns.remove(scene.image, scene.mask, method, balance=1) - 1.0 * full).mean((0, 1))
    assert blue < 0 < red
    red, green, blue = (ns.remove(scene.image, scene.mask, method, tint=1) - 1.0 * full).mean(
        (0, 1)
    )
    assert green < 0 < min(red, blue)


def test_a_model_learns_its_site_reproducibly(small_scenes):
    images, masks = [s.image for s in small_scenes[:2]], [s.mask for s in small_scenes[:2]]
    first, second = (ns.train(images, masks, steps=5, regions=150) for _ in range(2))
    unseen = render_scene(99, (120, 160))
    found = ns.detect(unseen.image, model=first)
    assert ber(found.mask, unseen.mask) < 5
    assert (found.probability == ns.detect(unseen.image, model=second).probability).all()


def test_free_photos_train_the_lit_neighbour_svm(trained, scene):
    assert trained.relight is not None
    clean = ns.remove(scene.image, scene.mask, "relight", trained)
    assert shadow_error(clean, scene) < shadow_error(scene.image, scene) / 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: ns.detect(np.zeros((3, 40, 50))), "channels last"),
        (lambda s: ns.detect("photo.jpg"), "array"),
        (lambda s: ns.detect(s.mask), "integers or floats"),
        (lambda s: ns.detect(np.broadcast_to(np.uint8(0), (20000, 20000))), "limit"),
        (lambda s: ns.detect(s.image, "magic"), "no detector called 'magic'"),
        (lambda s: ns.detect(s.image, colour=3), "no option 'colour'"),
        (lambda s: ns.detect(s.image, device="tpu"), "no device"),
        (lambda s: ns.detect(s.image, sensitivity=2), "between 0 and 1"),
        (lambda s: ns.detect(s.image, strokes=s.mask * 7), "0 for unmarked"),
        (lambda s: ns.remove(s.image, s.mask[:50]), "320 × 50 pixels, but the photo is 320 × 240"),
        (lambda s: ns.remove(s.image, strength=-1), "Strength"),
        (lambda s: ns.remove(s.image, tint=float("nan")), "tint from -1 to 1"),
        (lambda s: ns.train([s.image], [s.mask & False]), "no shadow"),
        (lambda s: ns.train([s.image], [s.mask | True]), "no lit"),
        (lambda s: ns.train([s.image] * 2, [s.mask]), "one mask"),
        (lambda s: ns.train([s.image] * 2, [s.mask, s.mask.T]), "Photo 1: The mask is"),
        (lambda s: ns.train([], []), "at least one"),
    ],
)
def test_bad_input_is_named(call, message, scene):
    with pytest.raises(ns.ShadowError, match=message):
        call(scene)
