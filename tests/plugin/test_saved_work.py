import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_shadow as ns
from napari_shadow.io.photos import read_photo
from napari_shadow.plugin import layers, origins
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.file_types import get_work_reader, write_mask
from napari_shadow.plugin.remove import RemoveWidget

FIXTURE = Path(__file__).parents[1] / "fixtures" / "version1.shadow"


def reopened(path):
    viewer = ViewerModel()
    viewer.open(path, plugin="napari-shadow")
    return viewer


@pytest.fixture
def worked(viewer, run, settle, small_scenes):
    image = small_scenes[0].image * np.uint16(257)
    viewer.add_image(image, name="yard", scale=(2, 3), rotate=10, units=("mm", "mm"))
    detect, remove = DetectWidget(viewer), RemoveWidget(viewer)
    detect.method.value, detect.sensitivity.value, detect.show_probability.value = (
        "lookop",
        0.6,
        True,
    )
    detect.take_brush(2)
    settle(detect)
    viewer.layers["yard strokes"].paint((100, 22), 2)
    run(detect)
    viewer.layers["yard shadows"].paint((8, 8), 1)
    remove.strength.value, remove.show_matte.value = 0.8, True
    run(remove)
    return detect


@pytest.mark.parametrize("by_button", [True, False])
def test_work_comes_back_exactly(viewer, worked, tmp_path, by_button, settle):
    path = tmp_path / "yard.shadow"
    worked.save_work(worked.source(), path) if by_button else viewer.layers.save(str(path))
    settle(worked)
    restored = reopened(path)
    assert len(restored.layers) == 6
    for old, new in zip(viewer.layers, restored.layers, strict=True):
        assert (type(new), new.name, new.visible, new.units) == (
            type(old),
            old.name,
            old.visible,
            old.units,
        )
        assert new.data.dtype == old.data.dtype
        assert np.array_equal(new.data, old.data)
        assert new.data_to_world((3, 4)) == pytest.approx(old.data_to_world((3, 4)))


def test_saving_keeps_the_moment_of_the_click_and_outlasts_other_jobs(
    viewer, worked, settle, tmp_path
):
    mask = viewer.layers["yard shadows"].data
    before = mask.copy()
    worked.save_work(worked.source(), tmp_path / "yard.shadow")
    with pytest.raises(ns.ShadowError, match="still being written"):
        worked.save_work(worked.source(), tmp_path / "other.shadow")
    mask[:] = 7
    worked.run()
    worked.runner.cancel()
    settle(worked)
    assert (reopened(tmp_path / "yard.shadow").layers["yard shadows"].data == before).all()
    worked.save_work(worked.source(), tmp_path / "yard.shadow" / "inside a file.shadow")
    settle(worked)
    assert "cannot be written" in worked.saver.status.value


def test_format_version_1_is_ready_to_go_on(qapp, run):
    viewer = reopened(FIXTURE)
    detect, remove = DetectWidget(viewer), RemoveWidget(viewer)
    assert (detect.method.value, detect.sensitivity.value, remove.strength.value) == (
        "lookop",
        0.6,
        0.8,
    )
    roles = {origins.origin(layer).role for layer in layers.outputs(viewer, detect.source())}
    assert roles == {"shadows", "strokes", "probability", "shadow-free", "matte"}
    run(detect)
    run(remove)
    assert len(viewer.layers) == 6
    assert (
        viewer.layers["yard shadows"].data[8, 8],
        viewer.layers["yard strokes"].data[100, 22],
    ) == (1, 2)


@pytest.mark.parametrize("name", ["version1-picks", "version2"])
def test_picks_come_back_and_give_the_saved_result(qtbot, run, name):
    """In both, only the tree's shadow is relit. Version 2 also holds a strength for it alone."""
    viewer = reopened(FIXTURE.with_stem(name))
    photo, saved = viewer.layers["yard"].data, viewer.layers["yard shadow-free"].data
    run(RemoveWidget(viewer))
    result = viewer.layers["yard shadow-free"].data
    assert result is not saved
    assert np.array_equal(result[:, 120:], photo[:, 120:])
    assert result[:, :110].mean() - photo[:, :110].mean() == pytest.approx(
        saved[:, :110].mean() - photo[:, :110].mean(), rel=0.2
    )


def test_truncated_and_newer_files_get_a_message(tmp_path):
    (tmp_path / "cut.shadow").write_bytes(FIXTURE.read_bytes()[:-300])
    with ZipFile(tmp_path / "new.shadow", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "shadow", "version": 99}))
    for name, message in (("cut.shadow", "damaged"), ("new.shadow", "upgrade")):
        with pytest.raises(ns.ShadowError, match=message):
            get_work_reader(name)(str(tmp_path / name))


def test_a_mask_is_saved_as_0_and_255_and_other_labels_are_not_flattened(viewer, scene, tmp_path):
    viewer.add_labels(scene.mask.astype(np.int32)).save(
        str(tmp_path / "m.png"), plugin="napari-shadow"
    )
    assert np.array_equal(read_photo(tmp_path / "m.png").pixels, 255 * scene.mask)
    with pytest.raises(ns.ShadowError, match="one label"):
        write_mask(
            str(tmp_path / "r.png"), [(np.arange(9).reshape(3, 3), {"metadata": {}}, "labels")]
        )
