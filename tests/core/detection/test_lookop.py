from dataclasses import replace

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.core.detection import lookop
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import finish


@pytest.fixture(scope="module")
def analysis(scene):
    return finish(lookop.analyse_with_mrf(as_photo(scene.image), ns.load_model("paper").lookop))


def test_the_energy_is_equation_10(analysis):
    features, terms, p = analysis.features, analysis.terms, analysis.region_probability
    labels = np.random.default_rng(0).random(len(p)) < 0.5
    expected = -(features.areas * np.where(labels, p, 1 - p)).sum()
    for (i, j), affinity, disparity in zip(
        features.pairs, terms.affinity, terms.disparity, strict=True
    ):
        weight = np.sqrt(features.areas[i] * features.areas[j])
        expected += weight * (disparity if labels[i] == labels[j] else affinity)
    assert lookop.build_energy(features, p, terms, analysis.model)(labels) == pytest.approx(
        expected
    )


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
