from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow import validation
from napari_shadow.core.detection import deep
from napari_shadow.core.model import Site
from napari_shadow.core.progress import finish
from napari_shadow.core.training.examples import TrainingSettings, as_example, stroked_example


def test_the_network_runs_once_on_each_photo_and_the_check_is_the_same(small_scenes, monkeypatch):
    examples = [as_example(s.image, s.mask | s.dark_patch) for s in small_scenes[:3]]
    monkeypatch.setattr(deep, "run_network", Mock(wraps=deep.run_network))
    given = examples, "deep", TrainingSettings(), "cpu"
    check = finish(validation.train_and_check(*given))
    assert deep.run_network.call_count == check.photos == 3
    monkeypatch.setattr(validation, "_Remembered", list)
    assert finish(validation.train_and_check(*given)) == check


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ((0.6, 0.6, 0.6), (0.59, 0.59, 0.59), validation.UNCLEAR),
        ((9, 1, 1), (1, 2, 2), validation.UNCLEAR),
        ((9,), (1,), validation.UNCLEAR),
        ((4, 3, 5), (2, 1.5, 2), validation.HELPED),
        ((2, 1.5, 2), (4, 3, 5), validation.HARMED),
    ],
)
def test_only_a_large_and_steady_change_gets_a_verdict(old, new, verdict):
    assert validation.Check(old, new, against_corrections=False).verdict == verdict


def test_a_large_change_on_too_few_photos_is_not_called_no_change():
    assert "too few" in str(validation.Check((1, 2), (0.9, 13), against_corrections=True))


def test_a_model_that_is_right_on_every_dab_and_wrong_elsewhere_did_not_help(
    small_scenes, monkeypatch
):
    """On the dabs alone, the bundled model is all wrong and one that marks everything all right."""
    bundled = ns.load_model("deep")
    blank = np.zeros((1, 64), np.float32), np.zeros((1, 3), np.float32), np.zeros(1, np.float32)
    site = Site(*blank, 1.0, np.eye(3, dtype=np.float32), bias=50.0)

    def train(*_):
        yield from ()
        return replace(bundled, deep=replace(bundled.deep, site=site))

    monkeypatch.setattr(validation.jobs, "train", train)
    examples = [stroked_example(s.image, s.dark_patch.view(np.uint8)) for s in small_scenes[:2]]
    check = finish(validation.train_and_check(examples, "deep", TrainingSettings(), "cpu"))
    assert (check.after, check.verdict) == (pytest.approx(50), validation.HARMED)
