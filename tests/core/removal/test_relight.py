from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core.backend import CPU
from napari_shadow.core.learning.platt import Sigmoid
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.regions.graph import build_regions
from napari_shadow.core.removal import rounds, transfer


def with_verdict(model, b):
    classifier = replace(model.relight.classifier, sigmoid=Sigmoid(0.0, b))
    return replace(model, relight=replace(model.relight, classifier=classifier))


@given(st.integers(0, 999))
def test_region_quantiles_equal_sorting_each_region(seed):
    rng = np.random.default_rng(seed)
    labels, values = rng.integers(4, size=(12, 12)), rng.normal(0, 30, (12, 12))
    where = (rng.random((12, 12)) < 0.8) & (labels != 2)
    found = transfer.region_quantiles(build_regions(labels, labels >= 0), values, where, 5)
    assert np.isnan(found[2]).all()
    for region in (0, 1, 3):
        ordered = np.sort(values[where & (labels == region)])
        ranks = ((np.arange(5) + 0.5) * len(ordered) // 5).astype(int)
        np.testing.assert_allclose(found[region], ordered[ranks], atol=1e-9)


def test_matching_gives_the_lit_histogram_and_medians_without_banding():
    rng = np.random.default_rng(0)
    lab = rng.normal(
        [[[[25, 2, -9]]], [[[70, 6, 12]]]], [[[[3, 1, 1]]], [[[7, 1, 1]]]], (2, 50, 50, 3)
    )
    lab, labels = (
        lab.reshape(100, 50, 3).astype(np.float32),
        np.repeat([0, 1], 2500).reshape(100, 50),
    )
    quantiles = transfer.lab_quantiles(build_regions(labels, labels >= 0), lab, labels >= 0)
    seen = transfer.Appearance(quantiles, np.ones((2, 8, 4), np.float32))
    relit = transfer.relight(seen[np.array([0])], seen[np.array([1])])
    result = rounds.RegionMaps(quantiles[:1], relit.quantiles)(lab[:50], labels[:50])
    levels = [0.1, 0.5, 0.9]
    assert np.quantile(result[..., 0], levels) == pytest.approx(
        np.quantile(lab[50:, :, 0], levels), abs=0.4
    )
    assert np.median(result, (0, 1))[1:] == pytest.approx(np.median(lab[50:], (0, 1))[1:], abs=0.1)
    assert len(np.unique(result[..., 0].round(1))) > 200


def test_later_rounds_reach_regions_with_no_lit_neighbour(scene):
    model = with_verdict(ns.load_model("paper"), -9.0).relight
    mask = np.indices(scene.mask.shape)[1] > 30
    parts = transfer.analyse_scenes(as_photo(scene.image), mask, "paper", CPU)[0]
    ticks = []
    finish(rounds.relight_in_rounds(parts, model, CPU), ticks.append)
    assert len(ticks) > 2
    assert ticks[-1].fraction > 0.7


@pytest.mark.parametrize("form", ["paper", "extended"])
def test_no_patch_stays_dark_when_every_neighbour_is_refused(scene, form):
    clean = ns.remove(scene.image, scene.mask, "relight", with_verdict(ns.load_model(form), 9.0))
    assert clean[scene.mask].mean() == pytest.approx(scene.free[scene.mask].mean(), rel=0.15)


def test_the_papers_form_changes_only_masked_pixels(scene):
    half = scene.mask & (np.indices(scene.mask.shape)[1] < 133)
    changed = (ns.remove(scene.image, half, "relight", "paper") != scene.image).any(axis=2)
    assert not changed[~half].any()
    assert changed[half].mean() > 0.97
