import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.metrics import precision_score, recall_score

from napari_shadow.comparison import figure, latex, panels
from napari_shadow.comparison.cases import Case
from napari_shadow.comparison.contenders import Answer
from napari_shadow.core import metrics, statistics
from napari_shadow.core.metrics import MaskErrors
from napari_shadow.io.photos import PhotoFile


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


def black_case(width, truth, known=None):
    file = PhotoFile(np.zeros((1, width, 3), np.uint8))
    return Case(file, file.photo(), truth, known=known)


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
    case = black_case(4, other if has_truth else None)
    outcomes = {"a": Answer(found, seconds=0.5), "b": Answer(other)}
    made, legend = panels.make_panels(case, outcomes, 100)
    assert made[-2].label == "a · 0.50 s"
    assert nearest_colours(made[-2]) == ["none", "white", "orange", "blue"]
    assert ("false positive" in legend) == has_truth


def test_no_data_looks_neither_right_nor_wrong():
    found, known = np.array([[[1, 1]], [[1, 0]]], bool)
    case = black_case(2, known, known=known)
    made, legend = panels.make_panels(case, {"a": Answer(found)}, 100)
    assert tuple(made[-1].pixels[0, 1]) == legend["no data"] != tuple(made[-1].pixels[0, 0])


def test_the_figure_keeps_columns_in_line_when_a_panel_is_missing():
    pixels = np.zeros((4, 6, 3), np.uint8)
    short = [panels.Subfigure("photo", pixels), panels.Subfigure("b", pixels, ("1.00 s",))]
    full = [short[0], panels.Subfigure("a", pixels, has_result=False), short[1]]
    with matplotlib.rc_context({"text.usetex": True}):
        drawn = figure.render([figure.Row("x", short, {}), figure.Row("y\0", full, {})], "svg")
    page = ElementTree.fromstring(drawn)
    texts = [node.text for node in page.iterfind(".//{*}text")]
    assert texts == ["photo", "a", "b", "x", "y", "no result"]
    lefts = [node.get("x") for node in page.iterfind(".//{*}image")]
    assert lefts[:2] == lefts[2:]


@given(st.text(st.sampled_from("\\{}$&#^_~%[]*<>\n a")))
def test_latex_gets_no_command_from_a_name(name):
    ours = r"\\[#$%&_{}]|\\text[a-z]+\{\}|\{[][*]\}"
    assert set(re.sub(ours, "", latex.escape(name))) <= set(" a")
