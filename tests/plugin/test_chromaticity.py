import pytest

import napari_shadow as ns
from napari_shadow.core.detection import chromaticity
from napari_shadow.plugin.chromaticity import ChromaticityWidget


@pytest.fixture
def widget(viewer, photo, run):
    widget = ChromaticityWidget(viewer)
    run(widget)
    return widget


def test_it_shows_its_estimates_plots_and_extra_layers(viewer, widget, settle, scene):
    assert (viewer.layers["yard shadows"].data == ns.detect(scene.image, "chromaticity").mask).all()
    assert widget.automatic.value
    assert widget.angle.value == pytest.approx(scene.angle, abs=3)
    assert len(widget.plot.points.get_offsets()) > 1000
    for box in widget.extras.values():
        box.value = True
    settle(widget)
    assert viewer.layers["yard invariant"].data.shape == scene.mask.shape
    assert viewer.layers["yard discontinuity"].data.max() > 0.9


def test_sliders_rerun_only_the_later_stages(viewer, widget, settle, monkeypatch):
    monkeypatch.delattr(chromaticity, "measure")
    widget.angle.value = 120
    settle(widget)
    assert not widget.automatic.value
    assert viewer.layers["yard shadows"].data.mean() < 0.02
    assert widget.plot.marker.get_xdata() == [-60]
    widget.automatic.value = True
    settle(widget)
    assert viewer.layers["yard shadows"].data.mean() > 0.15


def test_calibration_on_painted_patches(viewer, widget, settle, scene):
    widget.calibrate_button.native.click()
    assert "Calibration needs" in settle(widget)
    for button, place in ((widget.shade_button, (125, 130)), (widget.light_button, (170, 60))):
        button.native.click()
        patches = viewer.layers.selection.active
        patches.paint(place, patches.selected_label)
    widget.calibrate_button.native.click()
    settle(widget)
    assert not widget.automatic.value
    assert widget.angle.value == pytest.approx(scene.angle, abs=3)


def test_a_grey_photo_gets_a_message(viewer, widget, run, scene):
    viewer.add_image(scene.image[..., 1])
    assert "needs colour" in run(widget)
