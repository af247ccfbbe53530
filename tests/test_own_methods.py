"""Functions as methods, and other packages' entry points."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core import colour
from napari_shadow.core.methods import DETECTORS, REMOVERS

IMAGE = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)
MASK = np.indices((40, 60))[1] < 25


def red(image):
    return image[..., 0]


def halve(image, mask):
    image[np.roll(mask, 3, axis=1)] /= 2  # in place, and beyond the mask
    return image


@pytest.mark.parametrize("shape", [(40, 60), (700, 1500)])
def test_a_functions_probability_is_kept_as_it_is(shape):
    image = np.resize(IMAGE, (*shape, 3))
    found = ns.detect(image, red)
    assert np.allclose(found.probability, image[..., 0] / 255, atol=1e-6)
    assert np.array_equal(found.mask, image[..., 0] > 127)


@pytest.mark.parametrize(
    ("image", "encoding", "expected"),
    [
        (IMAGE * np.uint16(257), "srgb", IMAGE / 255),
        (IMAGE[..., 0], "srgb", IMAGE[..., [0, 0, 0]] / 255),
        (np.dstack([IMAGE, np.full_like(MASK, 255, np.uint8)]), "srgb", IMAGE / 255),
        (colour.to_linear(IMAGE / 255), "linear", IMAGE / 255),
    ],
)
def test_it_always_gets_float_srgb(image, encoding, expected):
    seen = []
    ns.detect(image, lambda rgb: seen.append(rgb) or red(rgb), encoding=encoding)
    assert [rgb.dtype for rgb in seen] == [np.float32]
    assert np.allclose(seen[0], expected, atol=1e-5)


def test_a_mosaic_reaches_a_detector_in_views_and_a_remover_whole():
    shapes = []

    def spy(image, mask=None):
        shapes.append(image.shape)
        return red(image) if mask is None else image

    image = np.full((40, 3200, 3), 60, np.uint8)
    image[:, 1000:2000] = 200
    found = ns.detect(image, spy, reduction=1).mask
    assert (found == (image[..., 0] > 127)).mean() > 0.99
    assert max(shape[1] for shape in shapes) < 1000
    ns.remove(image, found, spy, reduction=1)
    assert shapes[-1] == image.shape


def test_strokes_and_transparency_overrule_it():
    image = np.dstack([IMAGE, MASK * np.uint8(255)])
    strokes = np.zeros(MASK.shape, np.uint8)
    strokes[:5] = 2
    found = ns.detect(image, lambda rgb: np.ones(rgb.shape[:2], bool), strokes=strokes)
    assert np.array_equal(found.mask, MASK & (strokes == 0))


@pytest.mark.parametrize("image", [IMAGE, IMAGE * np.uint16(257), IMAGE[..., 0], IMAGE / 255])
def test_a_removers_result_comes_back_in_the_photos_type(image):
    before, mask = image.copy(), MASK.copy()
    clean, changed = ns.remove(image, mask, halve), np.roll(MASK, 3, axis=1)
    assert (clean.dtype, clean.shape) == (image.dtype, image.shape)
    assert np.allclose(clean[changed], image[changed] / 2, atol=1e-6 + (image.dtype.kind == "u"))
    assert np.array_equal(clean[~changed], image[~changed])
    assert np.array_equal(image, before)


def test_a_function_finds_the_mask_for_a_remover():
    expected = ns.remove(IMAGE, IMAGE[..., 0] > 127, halve)
    assert np.array_equal(ns.remove(IMAGE, method=halve, detector=red), expected)
    assert not np.array_equal(expected, IMAGE)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[::2], r"returned an array of shape \(20, 60.*not \(40, 60"),
        (lambda x: x * np.nan, "returned NaN"),
        (lambda x: x * 255, "returned values from 0 to 255, not within 0 to 1"),
        (lambda x: x - 1, "returned values from -1 to 0"),
        (lambda x: None, "returned NoneType, not an array"),
        (lambda x: 1 / 0, "failed: ZeroDivisionError"),
        (lambda x: sys.exit("no weights"), "failed: SystemExit: no weights"),
    ],
)
def test_a_wrong_result_names_its_method(spoil, message):
    def mine(image, mask=None):
        return spoil(red(image) if mask is None else image)

    with pytest.raises(ns.ShadowError, match=f"The detector mine {message}"):
        ns.detect(IMAGE, mine)
    with pytest.raises(ns.ShadowError, match=f"The remover mine {message}"):
        ns.remove(IMAGE, MASK, mine)


def test_a_method_is_never_called_from_two_threads_at_once():
    running, overlapped = [], Event()

    def shy(image):
        running.append(image)
        if len(running) > 1:
            overlapped.set()
        overlapped.wait(0.05)
        return red(running.pop())

    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(lambda image: ns.detect(image, shy), [IMAGE] * 3))) == 3
    assert not overlapped.is_set()


def test_entry_points_are_listed_without_being_imported_and_then_run(lab):
    assert list(DETECTORS) == [*DETECTORS.own, "broken", "dark"]
    assert REMOVERS["lift"].summary == "From shade_lab 1.2"
    assert "shade_lab" not in sys.modules
    expected = 1 - (IMAGE / 255).mean(axis=2) ** 0.8
    assert np.allclose(ns.detect(IMAGE, "dark").probability, expected, atol=1e-5)
    assert np.array_equal(ns.remove(IMAGE, MASK, "lift")[MASK], (IMAGE[MASK] * 2.0).clip(0, 255))
    with pytest.raises(ns.ShadowError, match=r"broken \(broken_lab 1.2\) fails to load.*no_such_l"):
        ns.detect(IMAGE, "broken")


def test_taken_names_and_damaged_metadata_stop_nothing(lab, install):
    (lab / "entry_points.txt").write_text("[napari_shadow.detectors]\nno equals sign")
    install("zealous", "x = 1", detectors={"deep": "x", "dark": "x", "page": "x", "number": "x"})
    assert list(DETECTORS) == [*DETECTORS.own, "dark", "number"]
    assert DETECTORS["deep"].outside is None
    assert DETECTORS["dark"].outside.origin == "shade_lab 1.2"
    problems = DETECTORS.problems()
    assert "number (zealous 1.2) fails to load: its entry point is not a function" in problems[0]
    assert sum("that name is taken" in problem for problem in problems) == 3


def test_help_searches_no_packages():
    code = (
        "import sys; from napari_shadow.core import methods; methods.installed = None;"
        "from napari_shadow.cli.main import app; app(['compare', '--help'], standalone_mode=False);"
        "methods.DETECTORS['deep']; assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
