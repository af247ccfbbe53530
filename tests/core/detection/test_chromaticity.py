from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import napari_shadow as ns
from napari_shadow.core.backend import CPU
from napari_shadow.core.chromaticity import votes
from napari_shadow.core.chromaticity.edges import Edges, grid_pairs
from napari_shadow.core.chromaticity.energy import build_energy
from napari_shadow.core.detection import chromaticity
from napari_shadow.core.metrics import mask_errors
from napari_shadow.core.mrf import gibbs
from napari_shadow.core.mrf.cuts import minimise
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.rendering import render_scene

seeds, shapes = st.integers(0, 9999), st.sampled_from([(1, 6), (2, 4), (3, 3), (5, 2)])
CAMERAS = [(610, 540, 450), (650, 530, 460), (595, 550, 440)]


def tiny_problem(seed, shape, beta=0.5):
    rng = np.random.default_rng(seed)
    intensity, pairs = rng.random(shape[0] * shape[1]), grid_pairs(shape)
    edges = Edges(np.arange(len(pairs)), np.less(*intensity[pairs.T]), *[None] * 5)
    d = rng.uniform(-0.3, 1, len(pairs))
    return intensity, d, build_energy(shape, edges, d, beta, np.zeros(shape))


def ber(found, truth):
    return mask_errors(found, truth).summary()["ber"]


@given(seeds, shapes)
def test_the_energy_is_the_papers(seed, shape):
    intensity, d, energy = tiny_problem(seed, shape)
    shadow, expected = np.random.default_rng(seed + 1).random(len(intensity)) < 0.5, 0
    for (i, j), discontinuity in zip(energy.pairs, d, strict=True):
        same = shadow[i] == shadow[j]
        wrong_way = not same and shadow[i] == (intensity[i] > intensity[j])
        expected += discontinuity * (same or wrong_way) + 0.5 * (not same)
    assert energy(shadow) == pytest.approx(expected, abs=1e-5)


@given(seeds, shapes, st.floats(0.5, 0.8))
def test_the_cut_equals_exhaustive_search(seed, shape, beta):
    intensity, _, energy = tiny_problem(seed, shape, beta)
    least = min(energy(np.array(x)) for x in product([False, True], repeat=len(intensity)))
    assert energy(minimise(energy)) == pytest.approx(least, abs=1e-9)


def test_the_sampler_comes_close_to_the_least_energy():
    start, reached, possible = np.zeros((3, 4), bool), [], []
    for seed in range(20):
        energy = tiny_problem(seed, start.shape)[2]
        sampled = finish(gibbs.anneal(energy, start, seed, CPU))
        reached.append(energy(start.ravel()) - energy(sampled.ravel()))
        possible.append(energy(start.ravel()) - energy(minimise(energy)))
    assert sum(reached) > 0.9 * sum(possible) > 1


def test_the_sampler_draws_from_the_gibbs_distribution(monkeypatch):
    monkeypatch.setattr(gibbs, "COLDEST", gibbs.HOTTEST)
    energy = tiny_problem(5, (2, 2), beta=0.4)[2]
    temperature = np.median(np.abs(energy.symmetric_form()[1]))
    states = np.array(list(product([False, True], repeat=4)))
    chances = np.exp([-energy(state) / temperature for state in states])
    draws = [finish(gibbs.anneal(energy, np.eye(2, dtype=bool), s, CPU, 12)) for s in range(500)]
    assert np.mean(draws, axis=0).ravel() == pytest.approx(
        chances @ states / chances.sum(), abs=0.07
    )


def test_a_seed_gives_the_same_chain_on_every_device(device):
    energy, start = tiny_problem(0, (9, 12))[2], np.zeros((9, 12), bool)
    there, here = (finish(gibbs.anneal(energy, start, 3, d, sweeps=10)) for d in (device, CPU))
    assert here.any()
    assert (there == here).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("camera", CAMERAS)
def test_rendered_scenes(seed, camera):
    scene = render_scene(seed, wavelengths=np.array(camera) * 1e-9)
    analysis = finish(chromaticity.analyse(as_photo(scene.image), None))
    assert analysis.angle == pytest.approx(scene.angle, abs=3)
    mask = ns.detect(scene.image, "chromaticity").mask
    assert ber(mask, scene.mask) < 2
    assert not mask[scene.dark_patch].any()
    assert not ns.detect(scene.free, "chromaticity").mask.any()


def test_the_papers_energy_alone_finds_a_rendered_shadow(scene):
    mask = ns.detect(scene.image, "chromaticity", form="paper").mask
    assert ber(mask, scene.mask) < 3
    assert not mask[scene.dark_patch].any()
    assert (ns.detect(scene.image, "chromaticity", "paper").mask == mask).all()


def test_a_soft_colourless_shadow_is_found_and_a_sharp_grey_card_is_not():
    shadow, card = np.zeros((2, 240, 320))
    shadow[60:180, 30:150], card[60:180, 200:290] = 1, 1
    light = 1 - 0.5 * gaussian_filter(shadow, 4) - 0.5 * card
    mask = ns.detect((light[..., None] * [200, 180, 150]).astype(np.uint8), "chromaticity").mask
    assert ber(mask, shadow > 0) < 3
    assert not mask[card > 0].any()


def test_the_table_around_a_bright_object_stays_lit(monkeypatch):
    shadow, box = np.zeros((2, 240, 320))
    shadow[90:170, 40:130], box[60:190, 150:230] = 1, 1
    table = (1 - 0.45 * gaussian_filter(shadow, 4))[..., None] * [110, 100, 90]
    image = np.where(box[..., None], [215, 185, 150], table).astype(np.uint8)
    assert ber(ns.detect(image, "chromaticity").mask, shadow > 0) < 5
    monkeypatch.setattr(votes, "MOST_OF_THE_PHOTO", 1)
    assert ns.detect(image, "chromaticity").fraction > 0.5


def test_a_shadow_may_cover_most_of_the_photo():
    sun = np.zeros((240, 320, 1), bool)
    sun[40:200, 130:220] = True
    image = np.where(sun, [235, 200, 160], [110, 100, 90]).astype(np.uint8)
    assert ber(ns.detect(image, "chromaticity").mask, ~sun[..., 0]) < 3


def test_the_sampler_finds_the_shadow_too(scene):
    assert ber(ns.detect(scene.image, "chromaticity", solver="gibbs").mask, scene.mask) < 5


def test_the_angle_can_be_given_or_calibrated(scene):
    patches = np.zeros(scene.mask.shape, np.uint8)
    paving = np.s_[125:150, 60:200]
    patches[paving] = np.where(scene.mask[paving], 1, 2)
    assert chromaticity.calibrate(as_photo(scene.image), patches) == pytest.approx(
        scene.angle, abs=2
    )
    assert ber(ns.detect(scene.image, "chromaticity", patches=patches).mask, scene.mask) < 3
    assert (
        not ns.detect(scene.image, "chromaticity", angle=scene.angle + 180).mask[scene.mask].any()
    )


def test_the_invariant_image_has_no_shadow(scene):
    photos = as_photo(scene.image), as_photo(scene.free)
    shaded, lit = (chromaticity.invariant_image(p, scene.angle)[scene.mask] for p in photos)
    assert np.median(np.abs(shaded - lit)) < 0.05 < lit.std() / 3


@pytest.mark.parametrize("channels", [1, 3])
def test_greyscale_is_refused(scene, channels):
    with pytest.raises(ns.ShadowError, match="needs colour"):
        ns.detect(scene.image[..., [1] * channels], "chromaticity")


def test_a_grey_part_of_a_picture_gets_a_result_when_the_angle_is_given():
    shadow = np.zeros((240, 320))
    shadow[60:180, 30:150] = 1
    grey = np.repeat(200 - 100 * gaussian_filter(shadow, 4)[..., None], 3, 2).astype(np.uint8)
    assert ber(ns.detect(grey, "chromaticity", angle=-50).mask, shadow > 0) < 3
    for blank in (0, 128, 255):
        assert not ns.detect(np.full_like(grey, blank), "chromaticity", angle=-50).mask.any()


@pytest.mark.parametrize(
    "options",
    [
        {"weight": 2},
        {"beta": "high"},
        {"angle": np.nan},
        {"solver": "x"},
        {"patches": np.zeros((240, 320), int)},
    ],
)
def test_bad_options_are_refused(scene, options):
    with pytest.raises(ns.ShadowError):
        ns.detect(scene.image, "chromaticity", **options)
