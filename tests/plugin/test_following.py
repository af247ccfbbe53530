"""Results move with their photo, and are never applied to other pixels."""

import gc
import weakref

import dask.array
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image, Labels

import napari_shadow as ns
from napari_shadow.plugin import layers, origins, outputs, picks, roles
from napari_shadow.plugin.attachment import attach
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.measure import MeasureWidget
from napari_shadow.plugin.remove import RemoveWidget

MOVES = {
    "scale": (-0.5, 2),
    "translate": (4, -9),
    "rotate": 25,
    "shear": (0.3,),
    "affine": np.array([[1, 0.2, 5], [0, 2, 1], [0, 0, 1]]),
    "units": ("mm", "mm"),
    "axis_labels": ("north", "east"),
}


@pytest.fixture
def images(small_scenes):
    return [scene.image.copy() for scene in small_scenes[:3]]


def assert_on(source, others):
    for layer in others:
        wanted = source.data_to_world((0,) * (source.ndim - 2) + (9, 4))[-2:]
        assert layer.data_to_world((0,) * (layer.ndim - 2) + (9, 4))[-2:] == pytest.approx(wanted)
        assert layer.units[-2:] == source.units[-2:]


@pytest.mark.parametrize("reopen", [False, True])
def test_outputs_follow_every_part_of_the_transform(viewer, run, images, tmp_path, reopen):
    picks.write_picks(viewer, viewer.add_image(images[0]), [picks.Pick((5, 5), True)])
    widget = RemoveWidget(viewer)
    widget.show_matte.value = True
    run(widget)
    if reopen:
        viewer.layers.save(str(tmp_path / "a.shadow"))
        viewer = ViewerModel()
        viewer.open(tmp_path / "a.shadow", plugin="napari-shadow")
    photo, *others = viewer.layers
    assert len(others) == 4
    for name, value in MOVES.items():
        setattr(photo, name, value)
        assert_on(photo, others)
    assert {layer.axis_labels for layer in others} == {("north", "east")}


def test_frames_and_bands_follow_their_stack(viewer, run, images):
    stack = viewer.add_image(np.stack(images))
    widget = RemoveWidget(viewer)
    run(widget)
    widget.all_frames.native.click()
    stack.scale, stack.translate, stack.units = (1, 2, 3), (0, 5, 6), ("s", "m", "m")
    assert len(viewer.layers) == 5
    assert_on(stack, viewer.layers)
    viewer.layers.clear()
    bands = viewer.add_image(np.moveaxis(np.dstack(images[:2]), 2, 0))
    widget.bands.value = "1,2,3"
    run(widget)
    bands.scale = (1, 4, 5)
    assert len(viewer.layers) == 5
    assert_on(bands, viewer.layers)


@pytest.mark.parametrize("way", ["assigned", "in place", "lazy", "resized"])
def test_remove_detects_again_on_new_pixels(viewer, run, images, way):
    photo, new = viewer.add_image(images[0], name="a"), images[1]
    widget = RemoveWidget(viewer)
    run(widget)
    if way == "in place":
        photo.data[:] = new
    else:
        new = new[:100] if way == "resized" else new
        photo.data = dask.array.from_array(new) if way == "lazy" else new
        assert [layer.name for layer in viewer.layers if layer.visible] == ["a"]
    widget.strength.value = 0.5
    run(widget)
    assert (viewer.layers["a shadow-free"].data == ns.remove(new, strength=0.5)).all()
    assert viewer.layers["a shadow-free"].visible
    assert len(viewer.layers) == 3


def test_what_was_painted_for_the_old_pixels_is_set_aside(viewer, run, settle, images):
    photo, widget = viewer.add_image(images[0], name="a"), DetectWidget(viewer)
    widget.take_brush(1)
    settle(widget)
    viewer.layers["a strokes"].paint((8, 8), 1)
    run(widget)
    viewer.layers["a shadows"].paint((8, 40), 1)
    painted = viewer.layers["a shadows"].data.copy()
    photo.data = photo.data.copy()
    assert len(layers.outputs(viewer, photo)) == 2
    photo.data = images[1]
    assert "Detect this photo" in run(MeasureWidget(viewer))
    run(widget)
    assert (viewer.layers["a shadows"].data == ns.detect(images[1]).mask).all()
    assert (viewer.layers["a shadows (earlier photo)"].data == painted).all()
    assert viewer.layers["a strokes (earlier photo)"].data[8, 8] == 1


def test_a_mask_assigned_for_the_new_pixels_is_used(viewer, run, images, small_scenes):
    photo, widget = viewer.add_image(images[0], name="a"), RemoveWidget(viewer)
    run(widget)
    photo.data, viewer.layers["a shadows"].data = images[1], small_scenes[1].mask.astype(np.uint8)
    run(widget)
    assert (viewer.layers["a shadow-free"].data == ns.remove(images[1], small_scenes[1].mask)).all()


def test_a_stale_mask_is_not_linked_in_saved_work(viewer, images, small_scenes, tmp_path):
    photo = viewer.add_image(images[0])
    outputs.show_mask(viewer, photo, small_scenes[0].mask)
    photo.data = images[1]
    viewer.layers.save(str(tmp_path / "a.shadow"))
    again = ViewerModel()
    photo, _ = again.open(tmp_path / "a.shadow", plugin="napari-shadow")
    assert not layers.outputs(again, photo)


def test_a_frame_follows_its_stack_s_pixels(viewer, run, images):
    stack, widget = viewer.add_image(np.stack(images[:2]), name="a"), RemoveWidget(viewer)
    viewer.dims.set_current_step(0, 0)
    run(widget)
    stack.data = np.stack(images)
    assert len(layers.outputs(viewer, viewer.layers["a frame 0"])) == 2
    stack.data = np.stack(images[::-1])
    viewer.dims.set_current_step(0, 0)
    run(widget)
    assert (viewer.layers["a frame 0 shadow-free"].data == ns.remove(images[2])).all()


def test_split_channels_follow_each_channel(viewer, run, images):
    channels = viewer.add_image(images[0], channel_axis=2, colormap=["red", "green", "blue"])
    widget = DetectWidget(viewer)
    run(widget)
    for number, channel in enumerate(channels):
        channel.data = images[1][..., number]
    run(widget)
    assert (viewer.layers[-1].data == ns.detect(images[1]).mask).all()


def test_following_keeps_no_layer_alive():
    photo, mask = Image(np.zeros((20, 20))), Labels(np.zeros((20, 20), np.uint8))
    ids = origins.identity(mask), origins.identity(photo)
    attach(mask, photo, origins.Origin(*ids, roles.MASK, mask.data.copy()))
    mask.paint((5, 5), 1)
    left = [weakref.ref(photo), weakref.ref(mask)]
    del mask
    gc.collect()
    assert left[1]() is None
    del photo
    gc.collect()
    assert left[0]() is None
