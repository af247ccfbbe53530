from importlib.resources import files
from pathlib import Path

import pytest
from napari.components import ViewerModel
from npe2 import PluginManifest


@pytest.fixture(autouse=True)
def plugin(npe2pm):
    """Under pytest, npe2 discovers no plugins by itself."""
    manifest = PluginManifest.from_file(Path(str(files("napari_shadow") / "napari.yaml")))
    with npe2pm.tmp_plugin(manifest=manifest):
        yield


@pytest.fixture
def viewer(qapp):
    return ViewerModel()


@pytest.fixture
def photo(viewer, scene):
    return viewer.add_image(scene.image, name="yard")


@pytest.fixture
def settle(qtbot):
    def wait(widget):
        qtbot.waitUntil(lambda: not (widget.runner.busy or widget.saver.busy), timeout=120_000)
        return widget.runner.status.value

    return wait


@pytest.fixture
def run(settle):
    def click(widget):
        widget.run_button.native.click()
        return settle(widget)

    return click
