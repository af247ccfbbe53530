import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import dask.array
import numpy as np
import pytest
from PIL import Image

import napari_shadow as ns
from napari_shadow.core import backend, devices
from napari_shadow.core.progress import Progress
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.segment import SegmentWidget


@pytest.fixture
def widget(viewer):
    return DetectWidget(viewer)


def test_outputs_equal_the_api_and_keep_the_transform(viewer, widget, run, scene):
    placement = {"scale": (2, 3), "translate": (5, 7), "rotate": 30, "units": ("mm", "mm")}
    photo = viewer.add_image(scene.image, name="yard", affine=np.diag([2.0, 1, 1]), **placement)
    widget.show_probability.value = True
    assert "Shadow covers" in run(widget)
    found = ns.detect(scene.image)
    assert (viewer.layers["yard shadows"].data == found.mask).all()
    assert (viewer.layers["yard probability"].data == found.probability).all()
    for layer in viewer.layers:
        assert layer.data_to_world((9, 4)) == pytest.approx(photo.data_to_world((9, 4)))
        assert layer.units == photo.units


def test_running_again_keeps_edits_and_adds_no_layer(viewer, widget, photo, run, scene):
    run(widget)
    mask = viewer.layers["yard shadows"]
    mask.name = "mine"
    mask.paint((10, 10), 1)
    mask.paint((95, 130), 0)
    for method in ("lookop", "lookop-mrf"):
        widget.method.value = method
        run(widget)
    assert len(viewer.layers) == 2
    assert (mask.data[10, 10], mask.data[95, 130]) == (1, 0)
    assert (mask.data != ns.detect(scene.image, "lookop-mrf").mask).sum() < 250
    widget.discard_button.native.click()
    assert (mask.data[10, 10], mask.data[95, 130]) == (0, 1)
    mask.undo()
    assert (mask.data[10, 10], mask.data[95, 130]) == (1, 0)


def test_sensitivity_rethresholds_without_a_job(viewer, widget, photo, run):
    run(widget)
    before = viewer.layers["yard shadows"].data.sum()
    widget.sensitivity.value = 0.95
    assert not widget.runner.busy
    assert viewer.layers["yard shadows"].data.sum() > before


def test_a_result_lands_on_the_photo_that_it_was_for(viewer, widget, photo, settle, scene):
    widget.run()
    viewer.add_image(scene.free, name="other")
    settle(widget)
    assert {layer.name for layer in viewer.layers} == {"yard", "other", "yard shadows"}


def test_closing_the_photo_or_cancelling_gives_no_layer(viewer, widget, photo, settle):
    widget.run()
    widget.runner.cancel_button.clicked.emit(True)
    assert settle(widget) == "Cancelled."
    assert len(viewer.layers) == 1
    widget.run()
    viewer.layers.remove(photo)
    assert "closed" in settle(widget)
    assert not viewer.layers


def test_a_deleted_mask_is_made_again(viewer, widget, photo, run):
    run(widget)
    viewer.layers.remove("yard shadows")
    run(widget)
    assert viewer.layers["yard shadows"].data.any()


def test_lazy_and_multiscale_layers(viewer, widget, run, scene):
    levels = [dask.array.from_array(scene.image[::step, ::step]) for step in (1, 2)]
    viewer.add_image(levels, name="yard", multiscale=True)
    run(widget)
    assert (viewer.layers["yard shadows"].data == ns.detect(scene.image).mask).all()


def test_problems_are_said_in_the_panel(viewer, widget, run, scene, tmp_path):
    assert run(widget) == "Open a photo first."
    viewer.add_image(np.zeros((40, 40, 7)))
    assert "has 7 bands" in run(widget)
    viewer.add_image(scene.image)
    widget.settings.file.value = tmp_path / "gone.shadowmodel"
    assert "cannot be opened" in run(widget)


def test_a_runtime_error_does_not_leave_the_panel_busy(widget, settle):
    def work():
        yield Progress("Working", 0)
        raise RuntimeError("out of luck")

    widget.runner.start(work(), print)
    assert "out of luck" in settle(widget)


def test_open_reads_a_photo_upright(viewer, widget, settle, scene, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(scene.image).save(tmp_path / "turned.jpg", exif=exif)
    widget.open_photo(tmp_path / "turned.jpg")
    settle(widget)
    assert widget.source().data.shape == (320, 240, 3)


def test_segment_regions_follows_its_slider(viewer, photo, run, settle, scene):
    widget = SegmentWidget(viewer)
    run(widget)
    widget.bandwidth.value = 0
    settle(widget)
    assert len(viewer.layers) == 2
    assert (viewer.layers["yard regions"].data == ns.segment(scene.image, bandwidth=0)).all()


def test_the_panel_names_the_device_only_if_a_gpu_is_involved(
    viewer, widget, photo, run, stand_in, monkeypatch
):
    run(widget)
    assert not widget.runner.device.value
    monkeypatch.setattr(devices, "LEAST_MEGAPIXELS", 0)
    run(widget)
    assert widget.runner.device.value == f"Device: {stand_in}."
    full = replace(stand_in, put=Mock(side_effect=MemoryError))
    monkeypatch.setattr(backend, "find_gpu", lambda: full)
    viewer.layers.remove("yard shadows")
    assert "Shadow covers" in run(widget)
    assert "cpu, because the GPU ran out of memory" in widget.runner.device.value


def test_the_widget_loads_without_the_methods_that_it_will_run():
    code = (
        "import sys, napari_shadow.plugin.detect;"
        "assert not {'napari_shadow.jobs', 'onnxruntime', 'scipy.ndimage'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
