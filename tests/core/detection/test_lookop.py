from dataclasses import replace

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core.backend import CPU
from napari_shadow.core.detection import lookop
from napari_shadow.core.learning.kernels import BaseKernel
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.training.lookop import kernel_floor


@pytest.fixture(scope="module")
def analysis(scene):
    return finish(lookop.analyse_with_mrf(as_photo(scene.image), ns.load_model("paper").lookop))


@pytest.mark.parametrize("floor", [None, 0.3])
def test_the_energy_is_equation_10(analysis, floor):
    model = replace(analysis.model, affinity_floor=floor)
    features, terms, p = analysis.features, analysis.terms, analysis.region_probability
    labels = np.random.default_rng(0).random(len(p)) < 0.5
    expected = -(features.areas * np.where(labels, p, 1 - p)).sum()
    for (i, j), affinity, disparity in zip(
        features.pairs, terms.affinity, terms.disparity, strict=True
    ):
        weight = np.sqrt(features.areas[i] * features.areas[j])
        expected += weight * (disparity if labels[i] == labels[j] else affinity)
        if floor is not None and labels[j] and not labels[i]:  # shadow on the brighter side
            expected += weight * disparity
    assert lookop.build_energy(features, p, terms, model)(labels) == pytest.approx(expected)


def test_a_model_without_a_floor_has_equation_11_as_printed():
    similarity, edge = np.array([0.4, 0.6, 0.9]), np.array([0, 0.9, 0.1])
    assert lookop.affinities(similarity, edge, None).tolist() == [0, 0.6, 0.9]


def test_a_likely_edge_cancels_affinity():
    none, likely = lookop.affinities(np.array([0.9, 0.9]), np.array([0, 0.8]), 0.5)
    assert none == pytest.approx(0.8)
    assert likely < 0.05


def test_a_very_wide_base_kernel_does_not_merge_the_photo(analysis):
    classifier, features = analysis.model.classifier, analysis.features
    kernel = tuple(replace(base, weight=0.3 * base.weight) for base in classifier.kernel)
    kernel += (BaseKernel("L", "emd", 0.7, 1e6),)
    wide = replace(analysis.model, classifier=replace(classifier, kernel=kernel), disparity=None)

    def shadow_share(floor):
        model = replace(wide, affinity_floor=floor)
        terms = lookop.pair_terms(features, model, CPU)
        labels = lookop.label_regions(features, analysis.region_probability, terms, model)
        return np.average(labels, weights=features.areas)

    alone = np.average(analysis.region_probability > 0.5, weights=features.areas)
    floor = kernel_floor(kernel, classifier.supports, np.random.default_rng(0))
    assert shadow_share(floor) == pytest.approx(alone, rel=0.15)
    assert shadow_share(None) < alone / 2


def test_disparity_fires_across_shadow_edges_darker_first(analysis, scene):
    shadow = analysis.segmentation.regions.means(scene.mask) > 0.5
    dark, bright = shadow[analysis.features.pairs[analysis.terms.disparity > 0]].T
    assert len(dark) > 5
    assert (dark & ~bright).mean() > 0.6


def test_affinity_overrules_one_wrong_region(analysis):
    features = analysis.features
    terms = replace(analysis.terms, disparity=0 * analysis.terms.disparity)
    probability = np.full(len(features.areas), 0.05)
    probability[features.pairs[terms.affinity.argmax(), 0]] = 0.55
    assert not lookop.label_regions(features, probability, terms, analysis.model).any()
