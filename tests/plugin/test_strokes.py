import pytest

import napari_shadow as ns
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.plugin.detect import DetectWidget

IN_SHADOW, ON_MAT = (95, 130), (200, 45)


@pytest.fixture
def widget(viewer, photo, settle):
    widget = DetectWidget(viewer)
    widget.brushes[LIT].native.click()
    settle(widget)
    return widget


@pytest.fixture
def after(viewer, widget, settle, qtbot):
    def wait(action, *arguments):
        action(*arguments)
        qtbot.wait(20)
        settle(widget)
        return viewer.layers["yard shadows"].data

    return wait


def test_a_stroke_updates_the_mask_and_undo_redo_and_erasing_work(viewer, after, scene):
    strokes, original = viewer.layers.selection.active, ns.detect(scene.image).mask
    assert (strokes.name, strokes.mode, strokes.selected_label) == ("yard strokes", "paint", LIT)
    painted = after(strokes.paint, IN_SHADOW, LIT).copy()
    assert (painted == ns.detect(scene.image, strokes=strokes.data).mask).all()
    assert (painted != original).sum() > 10 * (strokes.data > 0).sum()
    assert viewer.layers.selection.active is strokes
    assert (after(strokes.undo) == original).all()
    assert (after(strokes.redo) == painted).all()
    assert (after(strokes.paint, IN_SHADOW, 0) == original).all()


def test_mask_edits_survive_strokes_except_under_them(viewer, after):
    mask, strokes = viewer.layers["yard shadows"], viewer.layers["yard strokes"]
    mask.paint((10, 10), 1)
    mask.paint(IN_SHADOW, 0)
    updated = after(strokes.paint, IN_SHADOW, SHADOW)
    assert (updated[10, 10], updated[IN_SHADOW]) == (1, 1)


def test_keys_choose_the_brush(viewer, widget):
    {str(key): action for key, action in viewer.keymap.items()}["Q"](viewer)
    assert viewer.layers["yard strokes"].selected_label == SHADOW


def test_layers_may_be_renamed_reordered_and_deleted_between_strokes(viewer, after, photo):
    strokes = viewer.layers["yard strokes"]
    viewer.layers.remove("yard shadows")
    viewer.layers.reverse()
    strokes.name = "mine"
    assert after(strokes.paint, ON_MAT, SHADOW)[ON_MAT]
    strokes.paint(IN_SHADOW, LIT)
    assert after(viewer.layers.remove, photo)[IN_SHADOW]
