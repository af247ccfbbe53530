import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_shadow.core.detection import spreading

SHAPE = 30, 40


def spread(colours, logits, marks):
    return spreading.offsets(np.zeros((*SHAPE, 4), np.float32), colours, logits, marks)


def test_a_dab_reaches_across_its_thing_more_than_to_a_like_one_behind_an_edge():
    colours, marks = np.zeros((*SHAPE, 3), np.float32), np.zeros(SHAPE)
    colours[:, 24:27], marks[15, 20] = 1, 1
    offsets = spread(colours, np.full(SHAPE, -4, np.float32), marks)
    assert offsets[15, 10] > 4 > offsets[15, 30] > offsets[15, 25] >= 0


def test_a_stroke_of_the_other_kind_holds_a_dab_back():
    colours, marks = np.zeros((*SHAPE, 3), np.float32), np.zeros(SHAPE)
    logits, marks[15, 10] = np.full(SHAPE, -4, np.float32), 1
    alone = spread(colours, logits, marks)
    marks[:, 20] = -1
    held = spread(colours, logits, marks)
    assert alone[15, 22] > 4 > held[15, 22]
    assert held[15, 10] > 4


@given(st.integers(0, 1000), st.integers(0, 3))
def test_shade_and_light_are_treated_alike(seed, dabs):
    rng = np.random.default_rng(seed)
    colours, logits = rng.random((*SHAPE, 3), np.float32), rng.normal(0, 3, SHAPE).astype("f4")
    marks = np.zeros(SHAPE)
    marks.flat[rng.integers(marks.size, size=dabs)] = rng.choice([-1, 1], dabs)
    offsets = spread(colours, logits, marks)
    assert np.allclose(offsets, -spread(colours, -logits, -marks), atol=0.01)
    assert dabs or not offsets.any()
