"""One photo is on screen, the widgets speak of it, and the others keep their edits."""

import numpy as np
import pytest
from PIL import Image

from napari_shadow.io.bands import Band
from napari_shadow.io.photos import PhotoFile, write_photo
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.remove import RemoveWidget


def shown(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


@pytest.fixture
def widget(viewer):
    return DetectWidget(viewer)


@pytest.fixture
def step(widget, settle, small_scenes, tmp_path):
    for name, scene in zip("ac", small_scenes, strict=False):
        Image.fromarray(scene.image).save(tmp_path / f"{name}.png")
    (tmp_path / "b.png").write_bytes(b"broken")
    named = tuple(Band(name=name) for name in ("Blue", "Green", "Red", "NIR"))
    bands = PhotoFile(small_scenes[2].image[..., [2, 1, 0, 0]], stated_bands=named)
    write_photo(tmp_path / "d.tif", bands)
    widget.open_photo(tmp_path)
    settle(widget)

    def go(by):
        widget.chooser.step(by)
        settle(widget)

    return go


def test_the_chosen_photo_is_alone_on_screen_with_its_own_status(
    viewer, widget, settle, small_scenes
):
    for name, scene in zip("ab", small_scenes, strict=False):
        viewer.add_image(scene.image, name=name)
        widget.run()
    settle(widget)
    for name in "bab":
        viewer.layers.selection.active = viewer.layers[name]
        assert shown(viewer) == [name, f"{name} shadows"]
        assert f"{viewer.layers[f'{name} shadows'].data.mean():.1%}" in widget.runner.status.value


def test_photos_side_by_side_both_stay(viewer, widget, run, small_scenes):
    for place, scene in enumerate(small_scenes[:2]):
        viewer.add_image(scene.image, translate=(0, 200 * place))
        run(widget)
    assert len(shown(viewer)) == 4


def test_a_bad_file_is_named_and_passed(viewer, widget, step):
    step(1)
    assert "b.png" in widget.saver.status.value
    assert not viewer.layers
    step(1)
    assert (shown(viewer), widget.saver.status.value) == (["c"], "")


def test_edits_and_settings_come_back_unless_the_file_has_changed(
    viewer, widget, step, run, tmp_path
):
    widget.sensitivity.value = 0.7
    run(widget)
    viewer.layers["a shadows"].paint((8, 8), 1)
    step(2)
    widget.sensitivity.value = 0.3
    run(widget)
    step(-2)
    run(widget)
    assert (widget.sensitivity.value, viewer.layers["a shadows"].data[8, 8]) == (0.7, 1)
    step(2)
    (tmp_path / "a.png").write_bytes((tmp_path / "c.png").read_bytes())
    step(-2)
    assert (shown(viewer), "other pixels" in widget.saver.status.value) == (["a"], True)


def test_a_photo_of_many_bands_comes_back_with_all_of_them(viewer, widget, step, run):
    step(3)
    run(widget)
    viewer.layers["d RGB shadows"].paint((8, 8), 1)
    step(-1)
    assert shown(viewer) == ["c"]
    step(1)
    run(RemoveWidget(viewer))
    assert viewer.layers["d RGB shadows"].data[8, 8] == 1
    assert np.shape(viewer.layers["d RGB all bands"].data)[0] == 4
