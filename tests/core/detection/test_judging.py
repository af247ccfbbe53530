from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core.detection import close_up, deep, judging
from napari_shadow.core.detection.result import Detection, Judgement
from napari_shadow.core.networks import run_network
from napari_shadow.core.rendering import render_scene


def boxes(*chances):
    field = np.full((60, 30 * len(chances)), 0.01, np.float32)
    for number, chance in enumerate(chances):
        field[10:50, 30 * number + 5 : 30 * number + 25] = chance
    return field


def test_only_sure_shadows_are_there_to_remove():
    zone = judging.removal_zone(boxes(0.97, 0.97, 0.6, 0.1), boxes(0.95, 0.1, 0.6, 0.1))
    assert list(zone[30, 15::30]) == [True, False, False, False]


@pytest.mark.parametrize(("count", "chance", "taken"), [(30, 0.6, 1), (30, 0.4, 0), (6, 0.6, 0)])
def test_many_small_shadows_are_taken_or_left_together(count, chance, taken):
    chances = [chance + 0.08 * (number % 2) for number in range(count)]
    zone = judging.removal_zone(boxes(*[0.9] * count), boxes(*chances))
    assert list(zone[30, 15::30]) == [taken] * count


@given(st.integers(0, 999))
def test_the_zone_never_strays_from_the_shade(seed):
    shade, share = np.random.default_rng(seed).random((2, 20, 30), np.float32) ** 0.2
    zone = judging.removal_zone(shade * (shade > 0.95), shade * share * (shade > 0.95))
    assert not (zone & (cv2.dilate(np.uint8(shade > 0.95), np.ones((3, 3))) == 0)).any()


def test_a_dab_makes_a_whole_shadow_removable():
    mask, zone = boxes(1, 1, 1) > 0.5, boxes(1, 0, 0)[::2, ::2] > 0.5
    found = Detection(mask, mask * 1.0, 0.3, None, Judgement("ok", zone), np.array([[12, 70]]))
    assert list(found.removable[30, 15::30]) == [True, False, True]


def test_a_broad_toss_up_is_doubt_but_a_soft_edge_is_not():
    assert judging.status(cv2.blur(boxes(1, 1), (7, 7)), 1) == "ok"
    assert judging.status(boxes(1, 0.4), 1) == "unsure"
    assert judging.status(boxes(0, 0), 1) == "ok"


def test_dusk_is_told_from_a_sunny_photo_that_came_out_dark(scene):
    noise = np.random.default_rng(0).normal(0, 2, scene.free.shape)
    dusk = np.clip(scene.free * (0.1, 0.12, 0.17) + noise, 0, 255).astype(np.uint8)
    assert ns.detect(dusk).status == "no direct light"
    assert [ns.detect(x).status for x in (scene.image, scene.image // 2, scene.free)] == ["ok"] * 3


def test_dark_cloth_is_neither_marked_nor_relit():
    weave = cv2.GaussianBlur(np.random.default_rng(0).normal(42, 9, (360, 480)), (0, 0), 0.8)
    image = np.dstack([weave] * 3).astype(np.uint8)
    for centre in ((110, 120), (330, 230)):
        cv2.circle(image, centre, 55, (205, 215, 120), -1, cv2.LINE_AA)
    assert ns.detect(image).fraction < 0.05
    assert (ns.remove(image) == image).all()


def test_most_shade_a_few_pixels_wide_is_found_in_a_large_photo():
    free = render_scene(4, (2000, 3000), shadows=False).image
    matte = np.zeros((2000, 3000), np.uint8)
    for step in range(6):
        cv2.line(matte, (700 + 150 * step, 900), (1000 + 170 * step, 1990), 255, 5, cv2.LINE_AA)
    cv2.circle(matte, (1300, 820), 220, 255, -1, cv2.LINE_AA)
    mask = ns.detect(
        (free * (1 - matte[..., None] / 255 * (0.6, 0.55, 0.42))).astype(np.uint8)
    ).mask
    thin = np.s_[1100:, 600:2000]
    assert mask[thin][matte[thin] > 200].mean() > 0.6
    assert mask[thin][matte[thin] == 0].mean() < 0.02


def test_shade_is_resolved_unless_it_is_thin():
    plan, columns = ns.load_model("deep").deep.close_up, np.arange(240) * np.ones((180, 1))
    assert close_up.is_resolved(np.float32(columns % 60 < 20), plan)
    assert close_up.is_resolved(np.zeros((180, 240), np.float32), plan)
    assert not close_up.is_resolved(np.float32(columns % 8 < 2), plan)


def test_the_small_network_gives_what_the_large_one_gives_for_broad_shade(monkeypatch):
    def counted(network, *arguments, **images):
        runs.append(network is model.deep.network)
        return run_network(network, *arguments, **images)

    image, model, runs = render_scene(5, (1100, 1500)).image, ns.load_model("deep"), []
    slow = ns.detect(image, model=replace(model, deep=replace(model.deep, close_network=None)))
    monkeypatch.setattr(deep, "run_network", counted)
    assert (ns.detect(image).mask == slow.mask).mean() > 0.98
    assert runs == [True, False, False, False, False]


@pytest.mark.parametrize("window", [np.s_[400:750, 200:550], np.s_[500:900, 900:1300]])
def test_a_tile_gives_the_answer_that_it_gives_inside_a_larger_photo(window):
    image = render_scene(5, (1100, 1500)).image
    assert (ns.detect(image[window]).mask == ns.detect(image).mask[window]).mean() > 0.97


def test_a_crowd_of_specks_goes_with_the_shadow_that_it_touches():
    def taken(shadow, last_column):
        chances = np.zeros((300, 400), np.float32)
        chances[20:280:10, 110:last_column:10] = chances[150, 380] = 0.3
        chances[:, :100] = shadow
        return list(judging.removal_zone(chances, chances)[150, [120, 380]])

    assert taken(0.95, 300) == [True, False]
    assert taken(0.95, 130) == taken(0.0, 300) == [False, False]
