from unittest.mock import Mock

from napari_shadow import validation
from napari_shadow.core.detection import deep
from napari_shadow.core.progress import finish
from napari_shadow.core.training.examples import TrainingSettings, as_example


def test_the_network_runs_once_on_each_photo_and_the_check_is_the_same(small_scenes, monkeypatch):
    examples = [as_example(s.image, s.mask | s.dark_patch) for s in small_scenes[:3]]
    monkeypatch.setattr(deep, "run_network", Mock(wraps=deep.run_network))
    given = examples, "deep", TrainingSettings(), "cpu"
    check = finish(validation.train_and_check(*given))
    assert deep.run_network.call_count == check.photos == 3
    monkeypatch.setattr(validation, "_Remembered", list)
    assert finish(validation.train_and_check(*given)) == check
