"""Installing the plugin changes nothing that napari or another plugin did before."""

from itertools import combinations_with_replacement

import npe2
import numpy as np
import pytest
import tifffile
from npe2 import PluginManifest

import napari_shadow as ns
from napari_shadow.plugin.detect import DetectWidget

KINDS = ("image", "labels", "points", "shapes", "vectors")


@pytest.fixture(autouse=True)
def neighbours(plugin, npe2pm):
    """Registered after us, which is the order that favours our contributions."""
    with (
        npe2pm.tmp_plugin(manifest=PluginManifest.from_distribution("napari")),
        npe2pm.tmp_plugin(manifest=PluginManifest.from_distribution("napari-svg")),
    ):
        yield


def test_napari_saves_labels_alone_and_in_a_folder(viewer, photo, tmp_path):
    labels = viewer.add_labels(np.arange(400).reshape(20, 20) % 3, name="cells")
    labels.save(str(tmp_path / "alone"))
    viewer.layers.save(str(tmp_path / "all"))
    for name in ("alone.tif", "all/cells.tif"):
        assert (tifffile.imread(tmp_path / name) == labels.data).all()
    assert (tmp_path / "all" / "yard.tif").exists()


def test_no_writer_of_ours_is_the_default(npe2pm):
    for count in (1, 2, 3):
        for kinds in combinations_with_replacement(KINDS, count):
            assert next(npe2pm.iter_compatible_writers(kinds)).plugin_name != "napari-shadow"


def test_another_plugin_s_png_writer_comes_first(npe2pm):
    def write(path, layer_data):
        return [path]

    with npe2pm.tmp_plugin(name="other") as other:
        kinds = ["labels*", "image*", "points*"]
        other.contribute.writer(layer_types=kinds, filename_extensions=[".png"])(write)
        assert npe2pm.get_writer("a.png", ["labels"])[0].plugin_name == "other"


def test_our_writers_refuse_a_layer_that_they_would_drop(viewer, photo, tmp_path):
    viewer.add_vectors(np.ones((1, 2, 2)), name="wind")
    with pytest.raises(ns.ShadowError, match="vectors layer wind"):
        npe2.write(str(tmp_path / "a.shadow"), list(viewer.layers))
    assert not list(tmp_path.iterdir())


def test_no_reader_of_ours_makes_napari_ask(npe2pm):
    for reader in npe2pm.get_manifest("napari-shadow").contributions.readers:
        for pattern in reader.filename_patterns:
            found = npe2pm.iter_compatible_readers([pattern.replace("*", "a")])
            assert [one.plugin_name for one in found] == ["napari-shadow"]


def test_a_key_that_is_taken_is_left_alone(viewer):
    def theirs(_):
        pass

    viewer.bind_key("Q", theirs)
    DetectWidget(viewer)
    widget = DetectWidget(viewer)
    assert {str(key): action for key, action in viewer.keymap.items()}["Q"] is theirs
    assert [button.text for button in widget.brushes.values()] == ["Shadow", "Not shadow (W)"]
