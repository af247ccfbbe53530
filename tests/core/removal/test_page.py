import cv2
import numpy as np
import pytest

import napari_shadow as ns

SHAPE = 800, 600
ROWS, COLUMNS = np.mgrid[: SHAPE[0], : SHAPE[1]]
FILL, PICTURE = np.s_[420:560, 60:220], np.s_[420:560, 300:480]
LIGHTS = {
    "even": np.ones(SHAPE),
    "hard": 1 - 0.7 * cv2.GaussianBlur(1.0 * (np.hypot(ROWS - 60, COLUMNS - 480) < 280), (0, 0), 2),
    "soft": 1 - 0.75 * np.clip((ROWS - 150) / 650, 0, 1),
    "gutter": 1 - 0.7 * np.exp(-np.hypot(COLUMNS - 560, 8) / 30),
}


@pytest.fixture(scope="module")
def sheet():
    rng = np.random.default_rng(0)
    page = np.full((*SHAPE, 3), (226, 222, 212), np.uint8)
    for baseline in (*range(50, 400, 26), *range(610, 780, 26)):
        words = "".join(rng.choice(list("shadowlightpaper    "), 44))
        cv2.putText(page, words, (40, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 40, 50))
    page[FILL] = 150
    page[PICTURE] = cv2.resize(rng.integers(30, 200, (5, 6, 3), np.uint8), (180, 140))
    return cv2.GaussianBlur(page, (0, 0), 0.6)


def photograph(sheet, light):
    noise = np.random.default_rng(1).normal(0, 1.5, sheet.shape)
    return np.clip(sheet * LIGHTS[light][..., None] ** (1 / 2.2) + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("light", LIGHTS)
def test_the_paper_is_evened_and_the_print_is_kept(sheet, light):
    error = np.abs(ns.remove(photograph(sheet, light), method="page") - 1.0 * sheet).mean(axis=2)
    assert np.quantile(error[sheet[..., 0] > 220], 0.99) < 10
    for printed in (FILL, PICTURE, sheet[..., 0] < 90):
        assert error[printed].mean() < 7


def test_a_mask_confines_it(sheet):
    photo = photograph(sheet, "soft")
    clean = ns.remove(photo, COLUMNS < 250, "page")
    assert (clean[:, 300:] == photo[:, 300:]).all()
    assert np.abs(clean - 1.0 * sheet)[:, :240].mean() < 4


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_grey_pages_of_any_type_are_evened(sheet, dtype):
    photo = photograph(sheet, "soft")[..., 1].astype(dtype) * 257
    clean = ns.remove(photo, method="page")
    assert clean.dtype == dtype
    assert np.abs(clean / 257 - sheet[..., 1]).mean() < 4


def test_the_default_remover_leaves_print_alone(sheet):
    photo = photograph(sheet, "even")
    assert (ns.remove(photo) == photo).all()
    clean = ns.remove(photograph(sheet, "hard"))
    assert (clean - 1.0 * sheet)[sheet[..., 0] < 90].mean() < 8


def test_ink_that_the_camera_crushed_comes_out_like_that_in_the_light(sheet):
    sheet = np.maximum(sheet, 80)
    light = LIGHTS["hard"][..., None] ** (1 / 2.2)
    toe = np.array([15, 40, 15])
    clean = ns.remove(((sheet + toe) * light - toe).astype(np.uint8), method="page")
    shaded_ink = (sheet[..., 0] < 130) & (LIGHTS["hard"] < 0.31)
    assert np.abs((clean - 1.0 * sheet)[shaded_ink].mean(axis=0)).max() < 6


def test_a_shadows_edge_is_followed_across_a_fill_and_a_picture(sheet):
    edge = 490 + (COLUMNS - 270) / 8 + 12 * np.sin(COLUMNS / 40)
    matte = cv2.GaussianBlur(1.0 * (edge < ROWS), (0, 0), 4)[..., None]
    photo = (sheet * (1 - matte * (0.75, 0.72, 0.66)) ** (1 / 2.2)).astype(np.uint8)
    error = np.abs(ns.remove(photo, method="page") - 1.0 * sheet)
    assert error[FILL].mean() < 7
    assert error[PICTURE].mean() < 7
