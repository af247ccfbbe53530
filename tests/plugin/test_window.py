"""In a real window, where widgets get a proxy of the viewer."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from magicgui.widgets import Container
from npe2 import PluginManifest
from qtpy.QtCore import QEvent, QThreadPool

from napari_shadow.cli.window import PLUGIN, populate

pytestmark = pytest.mark.window
MANIFEST = PluginManifest.from_file(Path(str(files("napari_shadow") / "napari.yaml")))
WIDGETS = [widget.display_name for widget in MANIFEST.contributions.widgets]


@pytest.fixture
def viewer(make_napari_viewer, npe2pm):
    with npe2pm.tmp_plugin(manifest=MANIFEST):
        yield make_napari_viewer(show=True)


def controls(container):
    for widget in container:
        yield from controls(widget) if type(widget) is Container else [widget]


def test_view_draws_a_shadow_on_the_sample(viewer, settle):
    populate(viewer, {})
    settle(viewer.window.add_plugin_dock_widget(PLUGIN, "Detect shadows")[1])
    mask = viewer.layers["coffee shadows"]
    assert 0.03 < mask.data.mean() < 0.4
    drawn = viewer.screenshot(flash=False)
    mask.visible = False
    assert (drawn != viewer.screenshot(flash=False)).any(axis=2).mean() > 0.005


@pytest.mark.parametrize("name", WIDGETS)
def test_each_widget_runs_twice_into_the_same_layers(viewer, run, name):
    viewer.open_sample(PLUGIN, "yard")
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    run(widget)
    count = len(viewer.layers)
    run(widget)
    assert len(viewer.layers) == count > 2
    assert np.any(viewer.layers[-1].data)
    assert all(c.tooltip for part in (widget.controls, widget.expert) for c in controls(part))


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
