"""Painted pixels stay as painted, whatever the mask held under the brush."""

import numpy as np
import pytest
from napari.components import ViewerModel

from napari_shadow.core.masks import SHADOW
from napari_shadow.plugin import edits, matte, outputs
from napari_shadow.plugin.detect import DetectWidget

SPOT = (50, 100)  # on the edge of the mask below
SQUARE = np.array([[45, 95], [45, 105], [55, 105], [55, 95]])
TOOLS = {
    "brush": lambda layer, label: layer.paint(SPOT, label),
    "polygon": lambda layer, label: layer.paint_polygon(SQUARE, label),
    "script": lambda layer, label: layer.data_setitem(tuple(np.mgrid[45:56, 95:106]), label),
}
INSIDE = np.s_[48:53, 98:103]


@pytest.fixture
def detected(viewer, photo, scene):
    """Stands in for a detection that marks the columns left of `edge`."""

    def show(edge):
        mask = np.zeros(scene.mask.shape, bool)
        mask[:, :edge] = True
        return outputs.show_mask(viewer, photo, mask)

    return show


def test_napari_has_what_recording_needs():
    assert edits.CAN_RECORD


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("first", [0, 100, 320])
def test_all_of_a_stroke_is_kept(detected, tool, label, first):
    mask = detected(first)
    TOOLS[tool](mask, label)
    for edge in (320, 0, 320):
        assert (detected(edge).data[INSIDE] == label).all()
        assert mask.data[0, 0] == bool(edge)


@pytest.mark.parametrize("tool", TOOLS)
def test_undo_gives_back_today_s_detection_and_redo_the_stroke(detected, tool):
    mask = detected(100)
    TOOLS[tool](mask, 1)
    detected(0)
    mask.undo()
    assert not mask.data.any()
    assert not edits.is_edited(mask)
    detected(320)
    mask.redo()
    assert detected(0).data[INSIDE].all()


def test_a_drag_that_changes_nothing_is_one_step_of_undo(detected):
    mask = detected(320)
    mask.paint((10, 10), 0)
    with mask.block_history():
        mask.paint(SPOT, 1)
        mask.paint((52, 102), 1)
    mask.undo()
    assert mask.data[10, 10] == 0
    assert not detected(0).data.any()


def test_a_fill_and_a_write_to_the_array_outlast_a_detection_that_agrees(detected):
    mask = detected(100)
    mask.fill((5, 5), 0)
    mask.data[7, 200] = 1
    detected(0), detected(320)
    assert not mask.data[:, :100].any()
    assert detected(0).data[7, 200] == 1


def test_preserved_labels_are_not_painted(detected):
    mask = detected(100)
    mask.preserve_labels = True
    mask.paint(SPOT, 2)
    assert list(detected(0).data[50, 99:101]) == [0, 2]


def test_discarding_frees_every_painted_pixel_until_undo(detected):
    mask = detected(100)
    mask.paint(SPOT, 1)
    edits.discard(mask)
    assert not detected(0).data.any()
    mask.undo()
    assert detected(0).data[INSIDE].all()


def test_saved_work_knows_what_was_painted(viewer, detected, scene, tmp_path):
    detected(320).paint(SPOT, 1)
    viewer.layers.save(str(tmp_path / "a.shadow"))
    again = ViewerModel()
    photo, mask = again.open(tmp_path / "a.shadow", plugin="napari-shadow")
    mask.paint((10, 10), 1)
    outputs.show_mask(again, photo, np.zeros_like(scene.mask))
    assert mask.data[INSIDE].all()
    assert (mask.data[10, 10], mask.data[100, 10]) == (1, 0)


def test_a_matte_painted_with_its_own_value_counts(viewer, photo, scene):
    layer = matte.show_matte(viewer, photo, np.full(scene.mask.shape, 0.997, np.float32))
    layer.paint(SPOT, 100)
    assert matte.read_matte(layer)[SPOT] == 1
    assert matte.show_matte(viewer, photo, np.zeros(scene.mask.shape, np.float32)).data[SPOT] == 100


def test_edits_outlast_the_slider_other_frames_and_another_run(viewer, run, small_scenes):
    viewer.add_image(np.stack([scene.image for scene in small_scenes[:2]]), name="day")
    widget = DetectWidget(viewer)
    widget.method.value = "lookop"
    viewer.dims.set_current_step(0, 0)
    run(widget)
    mask = viewer.layers["day frame 0 shadows"]
    assert 0 < mask.data.mean() < 1
    mask.brush_size = 1000
    mask.paint((0, 0), 1)
    for frame in (1, 0):
        viewer.dims.set_current_step(0, frame)
        run(widget)
    widget.sensitivity.value = 0.02
    assert mask.data.all()


def test_undoing_a_stroke_brings_back_the_edit_that_it_covered(viewer, photo, settle, qtbot):
    widget = DetectWidget(viewer)
    widget.take_brush(SHADOW)
    settle(widget)
    mask, strokes = viewer.layers["yard shadows"], viewer.layers["yard strokes"]
    mask.paint((95, 130), 0)
    for action, wanted in ((lambda: strokes.paint((95, 130), SHADOW), 1), (strokes.undo, 0)):
        action()
        qtbot.wait(20)
        settle(widget)
        assert mask.data[95, 130] == wanted
