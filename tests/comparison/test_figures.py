import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import precision_score, recall_score

from napari_shadow.comparison import panels
from napari_shadow.comparison.contenders import Case, Outcome
from napari_shadow.core import metrics, statistics
from napari_shadow.core.metrics import MaskErrors
from napari_shadow.core.photo import as_photo


def test_intervals_agree_with_scipy_and_pairing_cancels_the_photos_spread():
    missed = np.random.default_rng(0).integers(60, size=40)
    first, second = ([MaskErrors(1, 100, m + extra, 100, 0) for m in missed] for extra in (4, 0))
    expected = bootstrap((missed / 2,), np.mean, method="percentile", rng=0).confidence_interval
    assert statistics.intervals(second)["ber"] == pytest.approx(tuple(expected), abs=0.4)
    assert statistics.paired_intervals(first, second)["ber"] == pytest.approx((2, 2))


def test_pooled_and_per_photo_figures_differ_as_they_should():
    photos = [MaskErrors(1, 90, 0, 10, 0), MaskErrors(1, 10, 10, 90, 0), MaskErrors(1, 0, 0, 50, 0)]
    assert statistics.pooled(photos)["ber"] == 5
    assert statistics.per_photo_means(photos)["ber"] == 25


def test_precision_and_recall_equal_thresholding():
    rng = np.random.default_rng(0)
    probability = rng.choice([0.1, 0.4, 0.7, 1.0], 500)
    truth = rng.random(500) < probability
    curve = metrics.precision_recall(metrics.level_counts(probability, truth, None))
    for found, score in zip(curve, (precision_score, recall_score), strict=True):
        assert found == pytest.approx([score(truth, probability >= t) for t in (1, 0.7, 0.4, 0.1)])


def nearest_colours(panel):
    palette = {
        "none": (0, 0, 0),
        "white": panels.WHITE,
        "orange": panels.ORANGE,
        "blue": panels.BLUE,
    }
    return [
        min(palette, key=lambda n: np.abs(p - np.array(palette[n])).sum()) for p in panel.pixels[0]
    ]


@pytest.mark.parametrize("has_truth", [True, False])
def test_panels_colour_errors_or_disagreement(has_truth):
    found, other = np.array([[[0, 1, 1, 0]], [[0, 1, 0, 1]]], bool)
    case = Case(as_photo(np.zeros((1, 4, 3), np.uint8)), other if has_truth else None)
    outcomes = {"a": Outcome(found, seconds=0.5), "b": Outcome(other)}
    made, legend = panels.make_panels(case, outcomes, 100)
    assert made[-2].label == "a · 0.50 s"
    assert nearest_colours(made[-2]) == ["none", "white", "orange", "blue"]
    assert ("false positive" in legend) == has_truth
