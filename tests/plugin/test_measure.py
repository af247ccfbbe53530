import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.draw import polygon2mask

from napari_shadow.plugin import outputs
from napari_shadow.plugin.measure import MeasureWidget, fill_polygon


def test_plots_are_measured_in_the_layers_units(viewer, run, scene, tmp_path):
    photo = viewer.add_image(scene.image, scale=(0.5, 0.5), units=("m", "m"))
    mask = np.zeros(scene.mask.shape, bool)
    mask[:, :100] = True
    outputs.show_mask(viewer, photo, mask)
    box = np.array([[9.75, 39.75], [9.75, 79.75], [29.75, 79.75], [29.75, 39.75]])
    shapes = viewer.add_shapes(
        [box, box],
        shape_type=["rectangle", "ellipse"],
        units=("m", "m"),
        features={"name": ["=A", "B"]},
    )
    widget = MeasureWidget(viewer)
    run(widget)
    assert widget.rows[0] == {
        "plot": "=A",
        "shadow fraction": 0.25,
        "shadow area (m²)": 200,
        "area (m²)": 800,
    }
    assert widget.rows[1]["area (m²)"] == pytest.approx(200 * np.pi, rel=0.01)
    widget.save_table(tmp_path / "plots.csv")
    assert "'=A,0.25,200,800" in (tmp_path / "plots.csv").read_text("utf-8")
    viewer.layers.remove(shapes)
    viewer.add_labels(np.full((20, 40), 70_000), translate=(10.25, 40.25), units=("m", "m"))
    run(widget)
    assert list(widget.rows[0].values()) == ["70000", 0.25, 200, 800]


@given(st.integers(0, 999), st.integers(3, 9), st.booleans())
def test_filling_a_polygon_equals_testing_every_pixel(seed, corners, on_the_grid):
    outline = np.random.default_rng(seed).uniform(-30, 120, (corners, 2))
    outline = outline.round() if on_the_grid else outline
    assert (fill_polygon((70, 90), outline) == polygon2mask((70, 90), outline)).all()
