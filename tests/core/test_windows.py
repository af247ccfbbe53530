import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_shadow.core.painted import Painted
from napari_shadow.core.windows import Grid, size_of, whole_of


@settings(max_examples=30)
@given(st.integers(1, 300), st.integers(1, 300))
def test_views_are_whole_and_blend_back_to_the_picture(height, width):
    grid, picture = (
        Grid((height, width), (60, 48), 8),
        np.random.default_rng(0).random((height, width)),
    )
    assert {size_of(view) for view in grid.views()} == {(min(height, 60), min(width, 48))}
    region = slice(height // 3, height), slice(0, width // 2 + 1)
    np.testing.assert_allclose(grid.blend(region, picture.__getitem__), picture[region], atol=1e-5)


@settings(max_examples=15)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(1, 9))
def test_sparse_paint_equals_a_dense_array(height, width, factor):
    rng = np.random.default_rng(height)
    dense, painted = np.zeros((height, width), np.uint8), Painted((height, width))
    for value in (1, 2, 0, 1):
        rows, columns = rng.integers(height, size=50), rng.integers(width, size=50)
        dense[rows, columns] = value
        painted.paint(rows, columns, value)
    window = slice(height // 3, height), slice(width // 4, width // 2 + 1)
    assert np.array_equal(painted[window], dense[window])
    assert np.array_equal(Painted.of(dense)[whole_of(dense.shape)], dense)
    small = painted.reduced(factor)
    padded = np.pad(dense, [(0, -height % factor), (0, -width % factor)])
    expected = padded.reshape(small.shape[0], factor, -1, factor).any(axis=(1, 3))
    assert np.array_equal(small[whole_of(small.shape)] > 0, expected)
