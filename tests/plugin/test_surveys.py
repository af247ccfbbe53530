"""Stacks, bands and folders in the window."""

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_shadow as ns
from napari_shadow.io.bands import Band
from napari_shadow.io.photos import PhotoFile, read_mask, write_photo
from napari_shadow.plugin import frames, outputs
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.folder import FolderWidget
from napari_shadow.plugin.remove import RemoveWidget


def test_each_frame_of_a_stack_keeps_its_own_mask(viewer, run, small_scenes):
    frames = zarr.array(np.stack([scene.image for scene in small_scenes[:3]]))
    viewer.add_image(frames, name="day", scale=(1, 2, 2))
    widget = DetectWidget(viewer)
    for frame in (2, 0, 2):
        viewer.dims.set_current_step(0, frame)
        run(widget)
        masks = [layer for layer in viewer.layers if layer.visible and "shadows" in layer.name]
        assert [mask.name for mask in masks] == [f"day frame {frame} shadows"]
        assert (masks[0].data == ns.detect(frames[frame]).mask).all()
        assert masks[0].data_to_world((3, 4)) == pytest.approx((6, 8))
    assert len(viewer.layers) == 5


def test_all_frames_are_lazy(viewer, small_scenes):
    frames = np.stack([scene.image for scene in small_scenes[:3]])
    viewer.add_image(frames, name="day")
    for widget in (DetectWidget(viewer), RemoveWidget(viewer)):
        widget.all_frames.native.click()
    masks, clean = (
        viewer.layers[f"day {role}, all frames"].data for role in ("shadows", "shadow-free")
    )
    assert (masks[2].compute() == ns.detect(frames[2]).mask).all()
    assert (clean[0].compute() == ns.remove(frames[0])).all()


def test_split_channels_are_one_photo(viewer, run, scene):
    viewer.add_image(scene.image, channel_axis=2, colormap=["red", "green", "blue"])
    run(DetectWidget(viewer))
    assert (viewer.layers[-1].data == ns.detect(scene.image).mask).all()


@pytest.mark.parametrize("axis", [0, 2])
def test_the_user_picks_the_colours_of_many_bands(viewer, run, scene, axis):
    bands = np.dstack([scene.image[..., ::-1], scene.image[..., :2]])
    viewer.add_image(np.moveaxis(bands, 2, axis), name="field")
    widget = RemoveWidget(viewer)
    widget.bands.value = "3,2,9"
    assert "has 5 bands" in run(widget)
    widget.bands.value = "3,2,1"
    assert run(widget).startswith("Restored the light.")
    result = np.moveaxis(viewer.layers["field RGB all bands"].data, 0, 2)
    assert (result == ns.remove(bands, bands=(2, 1, 0))).all()
    assert (result[scene.mask].mean(axis=0) > 1.3 * bands[scene.mask].mean(axis=0)).all()


@pytest.mark.parametrize("layout", ["planes", "rgb", "rgba", "split"])
def test_a_band_choice_is_obeyed_even_after_a_run_without_it(viewer, scene, layout):
    image = np.dstack([scene.image, np.zeros_like(scene.image[..., 0])])
    if layout == "split":
        chosen = viewer.add_image(scene.image, channel_axis=2, colormap=["red", "green", "blue"])[0]
    else:
        data = {"planes": np.moveaxis(scene.image, 2, 0), "rgb": scene.image, "rgba": image}
        chosen = viewer.add_image(data[layout])
    frames.photo_for(viewer, chosen, "")
    assert np.array_equal(frames.photo_for(viewer, chosen, "3,2,1").data, scene.image[..., ::-1])
    assert np.array_equal(frames.photo_for(viewer, chosen, "1,2,3").data, scene.image)
    with pytest.raises(ns.ShadowError, match=r"has [34] bands"):
        frames.photo_for(viewer, chosen, "7,8,9")


def test_a_grey_layer_refuses_a_band_choice(viewer, scene):
    with pytest.raises(ns.ShadowError, match="no three bands"):
        frames.photo_for(viewer, viewer.add_image(scene.image[..., 0]), "1,2,3")


def test_an_opened_file_brings_its_colours_and_its_holes(viewer, settle, run, scene, tmp_path):
    bands = tuple(Band(name=name) for name in ("Blue", "Green", "Red", "NIR"))
    pixels, valid = scene.image[..., [2, 1, 0, 0]], np.indices(scene.mask.shape)[1] > 40
    write_photo(tmp_path / "a.tif", PhotoFile(pixels, stated_bands=bands, valid=valid))
    widget = RemoveWidget(viewer)
    widget.open_photo(tmp_path / "a.tif")
    settle(widget)
    photo = frames.photo_for(viewer, viewer.layers["a"], "")
    assert np.array_equal(photo.data, np.dstack([scene.image, valid * 255]))
    outputs.show_mask(viewer, photo, scene.mask)
    assert run(widget).startswith("Restored the light.")
    assert np.array_equal(viewer.layers["a RGB all bands"].data[4] > 0, valid)


def test_a_tiff_stack_opens_as_frames(viewer, settle, scene, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stack := np.stack([scene.image, scene.free]))
    widget = DetectWidget(viewer)
    widget.open_photo(tmp_path / "a.tif")
    settle(widget)
    assert viewer.layers["a"].rgb
    assert np.array_equal(viewer.layers["a"].data, stack)


def test_a_mask_of_a_photo_that_napari_left_turned_lines_up_with_the_file(viewer, scene, tmp_path):
    from napari.layers._source import layer_source

    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(scene.image).save(path := tmp_path / "a.jpg", exif=exif)
    with layer_source(path=str(path), reader_plugin="napari"):
        photo = viewer.add_image(scene.image)
    outputs.show_mask(viewer, photo, scene.mask).save(
        str(tmp_path / "m.png"), plugin="napari-shadow"
    )
    assert (read_mask(tmp_path / "m.png", (320, 240)) == np.rot90(scene.mask, -1)).all()


def test_process_folder(viewer, run, dataset, tmp_path):
    widget = FolderWidget(viewer)
    assert "Choose a folder" in run(widget)
    widget.input.value, widget.output.value = dataset / "images", tmp_path / "out"
    assert "Wrote 4 results" in run(widget)
    assert "kept 4" in run(widget)
