"""In a real window, where widgets get a proxy of the viewer."""

import numpy as np
import pytest
from magicgui.widgets import Container
from qtpy.QtCore import QEvent, QThreadPool
from qtpy.QtGui import QOpenGLContext

from napari_shadow.cli.window import PLUGIN, prepare

pytestmark = pytest.mark.window


@pytest.fixture
def viewer(make_napari_viewer):
    return make_napari_viewer(show=True)


def controls(container):
    for widget in container:
        yield from controls(widget) if type(widget) is Container else [widget]


def test_view_draws_a_shadow_on_the_sample(viewer, settle):
    prepare(None)(viewer)
    said = settle(viewer.window.add_plugin_dock_widget(PLUGIN, "Detect shadows")[1])
    mask = viewer.layers["town shadows"]
    assert "unsure" not in said
    assert 0.03 < mask.data.mean() < 0.4
    drawn = viewer.screenshot(flash=False)
    mask.visible = False
    assert (drawn != viewer.screenshot(flash=False)).any(axis=2).mean() > 0.005


@pytest.mark.parametrize(
    "name",
    [
        "Detect shadows",
        "Remove shadows",
        "Segment regions",
        "Chromaticity MRF",
        "Compare detectors",
    ],
)
def test_each_widget_runs_twice_into_the_same_layers(viewer, run, name):
    viewer.open_sample(PLUGIN, "yard")
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    run(widget)
    count = len(viewer.layers)
    run(widget)
    assert len(viewer.layers) == count > 2
    assert np.any(viewer.layers[-1].data)
    assert all(c.tooltip for part in (widget.controls, widget.expert) for c in controls(part))


def test_a_stroke_and_a_trained_model_reach_detect(viewer, run, settle, qtbot, tmp_path):
    viewer.open_sample(PLUGIN, "yard")
    _, detect = viewer.window.add_plugin_dock_widget(PLUGIN, "Detect shadows")
    _, train = viewer.window.add_plugin_dock_widget(PLUGIN, "Train model")
    detect.take_brush(1)
    settle(detect)
    strokes = viewer.layers.selection.active
    with strokes.block_history():  # as napari groups a drag
        strokes.paint((400, 90), 1)
    qtbot.waitUntil(lambda: viewer.layers["yard shadows"].data[385, 60] == 1, timeout=60_000)
    assert "Trained on 1 photo." in run(train)
    train.save_and_use(tmp_path / "site.shadowmodel")
    settle(train)
    assert detect.settings.file.value == tmp_path / "site.shadowmodel"
    viewer.layers.remove("yard strokes")
    run(detect)
    assert viewer.layers["yard shadows"].data[385, 60] == 1


def test_closing_a_widget_in_mid_run_is_harmless(viewer, qapp, scene):
    viewer.open_sample(PLUGIN, "yard")
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Detect shadows")
    widget.run()
    viewer.window.remove_dock_widget(dock)
    widget.native.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QThreadPool.globalInstance().waitForDone()
    qapp.processEvents()
    viewer.add_image(scene.image)
    assert len(viewer.layers) == 3


def test_layers_are_freed_in_the_canvas_s_own_context(viewer, qapp, scene):
    viewer.add_image(scene.image)
    viewer.window.add_plugin_dock_widget(PLUGIN, "Compare detectors")
    qapp.processEvents()
    canvas = viewer.window._qt_viewer.canvas.native
    canvas.doneCurrent()
    viewer.layers.pop()
    assert QOpenGLContext.currentContext() is canvas.context() is not None
