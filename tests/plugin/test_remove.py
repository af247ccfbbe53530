import numpy as np
import pytest

import napari_shadow as ns
from napari_shadow.io.photos import read_photo
from napari_shadow.plugin import outputs, picks, saving
from napari_shadow.plugin.remove import RemoveWidget


@pytest.fixture
def widget(viewer, photo, run):
    widget = RemoveWidget(viewer)
    run(widget)
    return widget


def result(viewer):
    return viewer.layers["yard shadow-free"].data


def test_it_detects_a_mask_and_then_uses_it_as_edited(viewer, widget, run, scene):
    assert (result(viewer) == ns.remove(scene.image)).all()
    mask = viewer.layers["yard shadows"]
    mask.data[:, 200:], removable = 0, ns.detect(scene.image).removable
    run(widget)
    assert (result(viewer) == ns.remove(scene.image, removable & (mask.data > 0))).all()
    assert (result(viewer)[:, 220:] == scene.image[:, 220:]).all()
    assert len(viewer.layers) == 3


def test_another_mask_can_be_chosen_but_not_for_the_next_photo(viewer, widget, run, scene):
    own = viewer.add_labels(scene.mask * np.uint8(200), name="own")
    widget.mask.value = str(own.unique_id)
    run(widget)
    assert (result(viewer) == ns.remove(scene.image, scene.mask)).all()
    widget.mask.value = str(viewer.add_labels(np.ones((9, 9), int)).unique_id)
    assert "9 × 9 pixels" in run(widget)
    viewer.add_image(scene.free)
    assert widget.mask.current_choice == "Automatic"


def test_sliders_and_the_before_toggle(viewer, widget, settle, scene):
    for value in (0.2, 0.9, 0.5):
        widget.strength.value = value
    widget.balance.value, widget.tint.value = 0.5, -0.5
    settle(widget)
    assert (result(viewer) == ns.remove(scene.image, strength=0.5, balance=0.5, tint=-0.5)).all()
    widget.before.value = True
    assert [layer.name for layer in viewer.layers if layer.visible] == ["yard"]


def test_live_preview_follows_painting_and_undo(viewer, widget, settle, qtbot):
    widget.live.value = True
    settle(widget)
    mask, before = viewer.layers["yard shadows"], result(viewer)
    mask.brush_size = 150
    mask.paint((95, 130), 0)
    qtbot.waitUntil(lambda: result(viewer).mean() < before.mean() - 3, timeout=60_000)
    mask.undo()
    qtbot.waitUntil(lambda: (result(viewer) == before).all(), timeout=60_000)
    settle(widget)


def test_only_picked_shadows_are_removed(viewer, widget, photo, run, scene):
    widget.mask.value = "picked"
    assert run(widget) == "No shadow is included yet."
    assert (result(viewer) == scene.image).all()
    picks.write_picks(viewer, photo, []).add([95, 130])
    run(widget)
    assert result(viewer)[95, 130].sum() > 1.5 * scene.image[95, 130].sum()
    assert (result(viewer)[:, 240:] == scene.image[:, 240:]).all()


def test_a_result_says_when_its_mask_has_changed(viewer, widget, run, qtbot):
    viewer.layers["yard shadows"].visible = True
    viewer.layers["yard shadows"].paint((95, 130), 0)
    qtbot.waitUntil(lambda: "has changed" in widget.runner.status.value, timeout=60_000)
    assert "has changed" not in run(widget)


@pytest.mark.parametrize("thickness", [1, 4])
def test_the_outline_is_the_same_when_drawn_in_part(viewer, widget, thickness):
    mask = viewer.layers["yard shadows"]
    mask.contour = thickness
    whole = mask._calculate_contour(mask.data, np.s_[0:240, 0:320])
    assert np.array_equal(
        mask._calculate_contour(mask.data, np.s_[2:99, 90:140]), whole[2:99, 90:140]
    )
    assert (whole[95, 130], mask.data[95, 130], whole.max()) == (0, 1, 1)


def test_the_matte_can_be_painted_and_saved(viewer, widget, run, settle, scene, tmp_path):
    widget.show_matte.value = True
    matte = viewer.layers["yard matte"]
    assert matte.data[95, 130] > 90
    matte.paint((95, 130), 0)
    run(widget)
    assert (result(viewer)[95, 130] == scene.image[95, 130]).all()
    assert result(viewer)[80, 130].sum() > 1.5 * scene.image[80, 130].sum()
    saving.save_result(widget, widget.source(), "matte", tmp_path / "matte.png")
    settle(widget)
    saved = read_photo(tmp_path / "matte.png").pixels
    assert (saved.dtype, saved[95, 130]) == (np.uint16, 0)
    assert len(np.unique(saved)) > 256


def test_automatic_spares_doubtful_shade_unless_it_is_painted_or_chosen(viewer, photo, run, scene):
    zone = np.broadcast_to(np.arange(160) < 110, (120, 160)).copy()
    mask, widget = outputs.show_mask(viewer, photo, scene.mask, zone), RemoveWidget(viewer)
    post = scene.mask & (np.arange(320) > 240)

    def gain():
        return result(viewer)[post].mean() / scene.image[post].mean()

    assert "left alone" in run(widget)
    assert gain() == 1
    widget.mask.value = str(mask.unique_id)
    assert "left alone" not in run(widget)
    assert gain() > 1.5
    widget.mask.value = "automatic"
    mask.data_setitem(np.nonzero(post), 1)
    run(widget)
    assert gain() > 1.5


def test_a_page_needs_no_mask(viewer, photo, run, scene):
    widget = RemoveWidget(viewer)
    widget.method.value = "page"
    run(widget)
    assert (result(viewer) == ns.remove(scene.image, method="page")).all()
    assert len(viewer.layers) == 2
