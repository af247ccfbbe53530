import numpy as np

from napari_shadow.core.backend import CPU
from napari_shadow.core.progress import finish
from napari_shadow.core.training import neighbours
from napari_shadow.core.training.examples import TrainingSettings, as_example
from napari_shadow.io.models import load_model


def test_relight_takes_no_unlabelled_region_for_a_lit_one(small_scenes, monkeypatch):
    scene, labelled, label_pairs = small_scenes[0], [], neighbours.label_pairs

    def spy(regions, pairs, free):
        labelled.append(len(pairs))
        return label_pairs(regions, pairs, free)

    monkeypatch.setattr(neighbours, "label_pairs", spy)
    codebook = load_model("paper").lookop.textons
    for lit in (np.nan, 0):
        example = as_example(scene.image, np.where(scene.mask, 1, lit), scene.free)
        finish(neighbours.fit_relight([example], codebook, TrainingSettings("paper"), CPU))
        assert bool(labelled) == (lit == 0)
