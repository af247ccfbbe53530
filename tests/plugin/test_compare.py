import numpy as np
import pytest
from PIL import Image

from napari_shadow.plugin.compare import CompareWidget


@pytest.fixture
def widget(viewer, photo):
    return CompareWidget(viewer)


def shown(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


def test_panels_are_labelled_and_leaving_restores_the_view(
    viewer, photo, widget, run, scene, trained, tmp_path
):
    truth = viewer.add_labels(scene.mask.astype(int), name="truth", visible=False)
    viewer.scene.camera.zoom = 7
    trained.save(tmp_path / "site.shadowmodel")
    widget.picks.value = [("method", "deep"), ("layer", str(truth.unique_id))]
    widget.use_model(tmp_path / "site.shadowmodel")
    widget.truth.value = str(truth.unique_id)
    run(widget)
    run(widget)
    labels = shown(viewer)
    assert [label.split(" · ")[0] for label in labels] == [
        "photo",
        "true mask",
        "deep",
        "truth",
        "site",
    ]
    assert " s · BER " in labels[2]
    assert labels[3] == "truth · BER 0.0"
    assert np.prod(viewer.canvas.grid.actual_shape(viewer.layers)) == 6
    assert "false positive" in widget.legend.value
    widget.leave_button.native.click()
    assert list(viewer.layers) == [photo, truth]
    assert (shown(viewer), viewer.scene.camera.zoom, viewer.canvas.grid.enabled) == (
        ["yard"],
        7,
        False,
    )
    assert viewer.layers.selection.active is truth


def test_removers_get_error_maps_and_the_figure_follows_the_zoom(
    viewer, photo, widget, run, scene, qapp
):
    free = viewer.add_image(scene.free)
    widget.photo.value = str(photo.unique_id)
    widget.picks.value, widget.free.value = [("method", "illumination")], str(free.unique_id)
    run(widget)
    assert shown(viewer)[-1] == "illumination error"
    whole = widget.figure()
    widget.copy_button.native.click()
    assert qapp.clipboard().image().width() == whole.shape[1]
    viewer.scene.camera.center, viewer.scene.camera.zoom = (0, 20, 20), 30
    corner = widget.figure()[100:200, 100:200].mean(axis=(0, 1))
    assert corner == pytest.approx(scene.image[:40, :40].mean(axis=(0, 1)), abs=12)


def test_stepping_through_a_data_set_worst_first(widget, dataset, settle):
    with Image.open(path := dataset / "masks/yard 2.png") as mask:
        Image.fromarray(~np.array(mask)).save(path)
    widget.picks.value = [("method", "chromaticity")]
    widget.open_dataset(dataset)
    assert settle(widget) == "yard 0.png, 1 of 4."
    widget.previous_button.native.click()
    assert settle(widget) == "yard 3.png, 4 of 4."
    widget.worst_first.value = True
    assert settle(widget) == "yard 2.png, 1 of 4."
