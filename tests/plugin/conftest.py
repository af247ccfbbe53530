import pytest
from napari.components import ViewerModel


@pytest.fixture
def viewer(qapp):
    return ViewerModel()


@pytest.fixture
def photo(viewer, scene):
    return viewer.add_image(scene.image, name="yard")


@pytest.fixture
def settle(qtbot):
    def wait(widget):
        qtbot.waitUntil(lambda: not widget.runner.busy, timeout=120_000)
        return widget.runner.status.value

    return wait


@pytest.fixture
def run(settle):
    def click(widget):
        widget.run_button.native.click()
        return settle(widget)

    return click
