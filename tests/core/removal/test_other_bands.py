import cv2
import numpy as np
import pytest

import napari_shadow as ns

RED, INFRARED = 0, 3
removers = pytest.mark.parametrize(
    "choice",
    [{"method": "illumination"}, {"method": "relight"}, {"method": "relight", "model": "paper"}],
)


@pytest.fixture(scope="module")
def survey(scene):
    """Skylight is weakest in the infrared, so shade is deepest there."""
    shade = cv2.blur(scene.image[..., 1] * 1.0, (3, 3)) / cv2.blur(scene.free[..., 1] * 1.0, (3, 3))
    infrared = 120 * (70 + scene.free[..., 1] / 2)
    free = np.dstack([scene.free * 100.0, infrared])
    return np.dstack([scene.image * 100.0, infrared * shade**2.2]).astype(np.uint16), free


def ndvi(bands):
    red, infrared = bands[:, RED].mean(), bands[:, INFRARED].mean()
    return (infrared - red) / (infrared + red)


@removers
def test_infrared_gets_its_own_gain(choice, survey, scene):
    shaded, free = survey
    clean = ns.remove(shaded, scene.mask, bands=(0, 1, 2), **choice)
    umbra = cv2.erode(scene.mask.astype(np.uint8), np.ones((5, 5))) > 0
    assert abs(ndvi(shaded[umbra]) - ndvi(free[umbra])) > 0.15
    assert ndvi(clean[umbra]) == pytest.approx(ndvi(free[umbra]), abs=0.05)
    far = cv2.dilate(scene.mask.astype(np.uint8), np.ones((25, 25))) == 0
    assert (clean[far] == shaded[far]).all()


@removers
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_alpha_masks_and_heights_are_left_exactly(choice, dtype, survey, scene):
    rows, columns = np.mgrid[:240, :320]
    unlit = [np.full(rows.shape, 255), columns < 150, 900 + rows, 0 * rows]
    shaded = np.dstack([survey[0], *unlit]).astype(dtype)
    clean = ns.remove(shaded, scene.mask, bands=(0, 1, 2), **choice)
    assert (clean[..., 4:] == shaded[..., 4:]).all()
    assert clean[scene.mask, INFRARED].mean() > 2 * shaded[scene.mask, INFRARED].mean()


def test_a_band_s_gaps_stay_gaps_and_spoil_nothing(survey, scene):
    shaded = survey[0].astype(np.float32)
    shaded[80:100, 100:120, INFRARED] = np.nan
    clean = ns.remove(shaded, scene.mask, bands=(0, 1, 2))
    assert (np.isnan(clean) == np.isnan(shaded)).all()
    ratios = (clean / survey[1])[scene.mask, INFRARED]
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.1)


def test_a_soft_matte_and_the_strength_reach_every_band(survey, scene):
    matte = cv2.GaussianBlur(scene.mask.astype(np.float32), (0, 0), 1)
    half, full = (ns.remove(survey[0], matte, bands=(0, 1, 2), strength=s) for s in (0.5, 1))
    means = [bands[scene.mask].mean(axis=0) for bands in (survey[0], half, full)]
    assert (np.diff(means, axis=0) > 0).all()
