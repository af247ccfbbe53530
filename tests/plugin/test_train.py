import numpy as np
import pytest
from PIL import Image

import napari_shadow as ns
from napari_shadow.plugin import browsing, outputs, roles
from napari_shadow.plugin.state import state_of
from napari_shadow.plugin.train import TrainWidget
from napari_shadow.plugin.workspace import workspace_of


@pytest.fixture
def widget(viewer):
    widget = TrainWidget(viewer)
    widget.form.value, widget.regions.value, widget.steps.value = "paper", 100, 20
    return widget


def site_mask(scene):
    """On this site the brick counts as shadow, which no detector would guess."""
    red, green, _ = np.moveaxis(1.0 * scene.free, 2, 0)
    return scene.mask | (red > 1.25 * green)


def test_it_adapts_to_open_masks_and_reports_on_photos_left_out(
    viewer, widget, run, settle, small_scenes, tmp_path
):
    assert "No open photo" in run(widget)
    for scene in small_scenes[:3]:
        outputs.show_mask(viewer, viewer.add_image(scene.image), site_mask(scene))
    report = run(widget)
    assert "On 3 left out" in report
    assert "It helped" in report
    widget.save_and_use(tmp_path / "site.shadowmodel")
    settle(widget)
    unseen = small_scenes[5]
    found = ns.detect(unseen.image, model=tmp_path / "site.shadowmodel").mask
    assert found[site_mask(unseen) & ~unseen.mask].mean() > 0.8


@pytest.mark.parametrize("method", ["deep", "lookop-mrf"])
@pytest.mark.parametrize("form", ["paper", "extended"])
def test_it_learns_from_strokes_alone(viewer, widget, run, small_scenes, method, form):
    for scene in small_scenes[:2]:
        strokes = outputs.take_brush(viewer, viewer.add_image(scene.image), roles.STROKES, 1)
        strokes.data[20::30] = np.where(scene.mask, 1, 2)[20::30]
    widget.labels_from.value, widget.method.value, widget.form.value = roles.STROKES, method, form
    widget.steps.value = 3
    assert "Trained on 2 photos" in run(widget)
    unseen = small_scenes[5]
    assert (ns.detect(unseen.image, model=widget.model).mask == unseen.mask).mean() > 0.88


def test_the_search_is_plotted_and_cancel_keeps_its_best(widget, dataset, qtbot, settle):
    widget.folder.value, widget.method.value, widget.steps.value = dataset, "lookop-mrf", 10_000
    widget.run()
    qtbot.waitUntil(lambda: len(widget.history) > 5, timeout=120_000)
    widget.runner.cancel_button.clicked.emit(True)
    assert "left out" in settle(widget)
    assert 5 < len(widget.plot.errors.get_ydata()) == len(widget.history) < 10_000
    kernel = widget.model.lookop.classifier.kernel
    assert kernel == widget.history[-1].kernel
    assert [bar.get_height() for bar in widget.plot.weights.patches] == [
        base.weight for base in kernel
    ]


def test_it_offers_the_least_sure_photos_and_learns_from_dabs_on_those_off_screen(
    viewer, widget, run, settle, small_scenes, tmp_path
):
    Image.new("RGB", (160, 120), "grey").save(tmp_path / "blank.png")
    for index, scene in enumerate(small_scenes[:2]):
        Image.fromarray(scene.image).save(tmp_path / f"yard{index}.png")
    widget.suggest(tmp_path)
    settle(widget)
    workspace = workspace_of(viewer)
    assert workspace.album.sources[-1].path.name == "blank.png"
    for place in (1, 2):
        photo = viewer.layers[0]
        outputs.take_brush(viewer, photo, roles.STROKES, 1).data[97:104, 18:26] = 1
        state_of(photo).is_touched = True
        browsing.go_to(workspace, widget, place)
        settle(widget)
    outputs.show_mask(viewer, viewer.layers[0], np.zeros((120, 160), bool))  # not corrected
    assert "Trained on 2 photos. On 2 left out, against their whole" in run(widget)
    unseen = small_scenes[5]
    found = ns.detect(unseen.image, model=widget.model).mask
    assert found[unseen.dark_patch].mean() > 0.8
    assert (found == unseen.mask | unseen.dark_patch).mean() > 0.95
