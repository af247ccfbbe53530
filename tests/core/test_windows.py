import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_shadow.core.painted import Painted
from napari_shadow.core.windows import ViewGrid, reduced, size_of


@settings(max_examples=30)
@given(st.integers(1, 300), st.integers(1, 300))
def test_views_are_whole_and_blend_back_to_the_picture(height, width):
    grid, picture = (
        ViewGrid((height, width), (60, 48), 8),
        np.random.default_rng(0).random((height, width)),
    )
    assert {size_of(view) for view in grid.views()} == {(min(height, 60), min(width, 48))}
    region = slice(height // 3, height), slice(0, width // 2 + 1)
    np.testing.assert_allclose(grid.blend(region, picture.__getitem__), picture[region], atol=1e-5)


@settings(max_examples=25)
@given(st.integers(20, 200), st.integers(20, 200), st.integers(1, 9))
def test_patches_of_any_coarseness_equal_a_dense_array(height, width, factor):
    rng = np.random.default_rng(height)
    dense, painted = np.zeros((height, width), np.uint8), Painted()
    for value, step in ((1, 4), (2, 1), (0, 2), (1, 1)):
        reached = rng.random((height // step - 2, width // step - 3)) < 0.1
        painted = painted.with_paint(np.full(reached.shape, value), reached, 2, 3, step)
        rows, columns = np.nonzero(reached.repeat(step, 0).repeat(step, 1))
        dense[rows + 2 * step, columns + 3 * step] = value
    window = slice(height // 3, height), slice(width // 4, width // 2 + 1)
    assert np.array_equal(painted[window], dense[window])
    padded = np.pad(dense, [(0, -height % factor), (0, -width % factor)])
    expected = padded.reshape(len(padded) // factor, factor, -1, factor).any(axis=(1, 3))
    small = reduced(window, factor)
    assert np.array_equal(Painted.of(dense).reduced(factor)[small] > 0, expected[small])
