"""Pictures too large for one view. The limits are shrunk, so that a small one is such."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication
from rasterio.transform import from_origin

import napari_shadow as ns
from napari_shadow.cli.window import prepare
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import SHADOW
from napari_shadow.core.rendering import render_scene
from napari_shadow.engine import previews, views
from napari_shadow.io import mosaics
from napari_shadow.io.photo_file import Place
from napari_shadow.io.plots import PlotOptions
from napari_shadow.plugin import roles, saved_work, saving
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.ground import ground_placement
from napari_shadow.plugin.measure import MeasureWidget
from napari_shadow.plugin.plot_layers import shapes_for
from napari_shadow.plugin.remove import RemoveWidget
from napari_shadow.plugin.segment import SegmentWidget
from napari_shadow.plugin.state import state_of

SHAPE = 900, 1300
TRANSFORM = from_origin(500_000, 5_000_000, 0.05, 0.05)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(views, "VIEW_SIDE", 300)
    monkeypatch.setattr(mosaics, "STREAMED_FROM", 100_000)
    monkeypatch.setattr(previews, "LEAST_SIDE", 256)


@pytest.fixture(scope="module")
def yard():
    return render_scene(2, SHAPE)


def write_map(path, pixels):
    height, width, count = pixels.shape
    place = "EPSG:32633", TRANSFORM
    with rasterio.open(path, "w", "GTiff", width, height, count, *place, pixels.dtype) as file:
        file.write(np.moveaxis(pixels, 2, 0))
    return path


@pytest.fixture
def detect(viewer):
    viewer.canvas.size = 200, 300
    return DetectWidget(viewer)


@pytest.fixture
def mosaic(tmp_path, yard, detect, settle):
    detect.open_photo(write_map(tmp_path / "map.tif", yard.image))
    settle(detect)
    return detect.source()


@pytest.fixture
def wait(qtbot):
    def until_shown(photo):
        state = state_of(photo)
        qtbot.waitUntil(lambda: state.follower and not state.follower.busy, timeout=300_000)

    return until_shown


def look_at(viewer, photo, place, coarseness):
    viewer.scene.camera.center = photo.data_to_world(place)
    viewer.scene.camera.zoom = 1 / (coarseness * photo.scale[0])


def at(layer, photo, place):
    return tuple(np.rint(layer.world_to_data(photo.data_to_world(place))).astype(int))


def test_paint_holds_through_zoom_undo_saved_work_and_export(
    viewer, detect, mosaic, yard, wait, settle, tmp_path
):
    assert mosaic.multiscale
    assert (tuple(mosaic.scale), str(mosaic.units[0])) == ((0.05, 0.05), "meter")
    assert np.array_equal(mosaic.data[0][500:530, 1000:1100, :3], yard.image[500:530, 1000:1100])
    detect.run()
    wait(mosaic)
    mask = detect.on_screen(mosaic, roles.MASK)
    assert mask.data.shape == (225, 325)
    assert (mask.data == yard.mask[2::4, 2::4]).mean() > 0.95

    shaded = tuple(np.median(np.argwhere(yard.mask), axis=0).astype(int))
    lit, undone = (40, 40), (40, 1200)
    assert [yard.mask[x] for x in (shaded, lit, undone)] == [True, False, False]
    mask.paint(at(mask, mosaic, shaded), 0)
    detect.take_brush(SHADOW)
    strokes = viewer.layers.selection.active
    strokes.paint(at(strokes, mosaic, lit), SHADOW)
    mask.paint(at(mask, mosaic, undone), 1)
    look_at(viewer, mosaic, lit, 1)
    wait(mosaic)
    assert (tuple(mask.scale), strokes.mode) == ((0.05, 0.05), "paint")
    assert strokes.data[at(strokes, mosaic, lit)] == SHADOW
    assert mask.data[at(mask, mosaic, lit)] == 1
    mask.undo()

    detect.save_work(mosaic, work := tmp_path / "work.shadow")
    settle(detect)
    assert work.stat().st_size < 20_000
    viewer.layers.clear()
    detect.open_photo(work)
    settle(detect)
    wait(again := detect.source())
    assert detect.on_screen(again, roles.STROKES).data.any()
    saving.save_result(detect, again, roles.MASK, tmp_path / "mask.tif")
    settle(detect)
    with rasterio.open(tmp_path / "mask.tif") as file:
        saved, transform = file.read(1), file.transform
    assert (saved.shape, transform) == (SHAPE, TRANSFORM)
    assert [saved[x] for x in (shaded, lit, undone)] == [0, 255, 0]
    assert {x.name for x in tmp_path.iterdir()} == {"map.tif", "work.shadow", "mask.tif"}

    (tmp_path / "map.tif").unlink()
    with pytest.raises(ShadowError, match=r"map\.tif, which is gone"):
        saved_work.read_layers(work)


def test_a_large_photo_in_memory_is_saved_as_the_library_gives_it(
    viewer, yard, wait, settle, tmp_path
):
    photo, remove = viewer.add_image(yard.image), RemoveWidget(viewer)
    remove.method.value = "relight"
    remove.run()
    wait(photo)
    result = remove.on_screen(photo, roles.RESULT)
    assert result.data[..., :3].mean() > yard.image.mean() + 2
    remove.strength.value = 0.5
    saving.save_result(remove, photo, roles.RESULT, tmp_path / "relit.tif")
    settle(remove)
    wait(photo)
    expected = ns.remove(yard.image, method="relight", strength=0.5)
    assert np.array_equal(tifffile.imread(tmp_path / "relit.tif"), expected)

    remove.method.value = "page"
    remove.run()
    settle(remove)
    assert [layer.data.shape for layer in viewer.layers] == [yard.image.shape] * 2


def test_a_cancelled_export_leaves_nothing(detect, mosaic, wait, settle, tmp_path):
    detect.run()
    wait(mosaic)
    detect.saver.on_progress = lambda _: detect.saver.cancel()
    saving.save_result(detect, mosaic, roles.MASK, tmp_path / "mask.tif")
    settle(detect)
    assert [x.name for x in tmp_path.iterdir()] == ["map.tif"]
    with pytest.raises(ShadowError, match="still reading"):
        saving.save_result(detect, mosaic, roles.MASK, tmp_path / "map.tif")


def test_what_cannot_be_done_on_a_mosaic_is_refused(viewer, detect, mosaic, run, tmp_path):
    assert "not available" in run(SegmentWidget(viewer))
    remove = RemoveWidget(viewer)
    remove.method.value = "page"
    assert "in one piece" in run(remove)
    for control in (remove.pick.native, remove.show_matte.native):
        remove.runner.say("")
        control.click()
        assert "not available" in remove.runner.status.value
        assert not control.isChecked()
    assert list(viewer.layers) == [mosaic]


def test_a_mosaic_of_unnamed_bands_asks_for_them(detect, yard, settle, run, wait, tmp_path):
    bands = np.dstack([yard.image[..., ::-1], yard.image[..., :2]]).astype(np.uint16) * 16
    detect.open_photo(write_map(tmp_path / "five.tif", bands))
    settle(detect)
    assert "give R, G and B" in run(detect)
    detect.bands.value = "3,2,1"
    detect.run()
    wait(photo := detect.source())
    assert np.abs(photo.data[0][:50, :50, :3] - 1.0 * yard.image[:50, :50]).max() <= 1
    assert (detect.on_screen(photo, roles.MASK).data == yard.mask[2::4, 2::4]).mean() > 0.95


@pytest.mark.parametrize("channels", [[1], [0, 1, 2]])
def test_a_mosaic_s_holes_stay_holes_on_screen_and_in_its_result(
    viewer, detect, yard, settle, wait, tmp_path, channels
):
    pixels = yard.image[..., channels].astype(np.float32) / 255
    pixels[:, 900:] = np.nan
    detect.open_photo(write_map(tmp_path / "map.tif", pixels))
    settle(detect)
    photo, remove = detect.source(), RemoveWidget(viewer)
    look_at(viewer, photo, (400, 1200), 0.5)
    remove.run()
    wait(photo)
    assert not photo.data[0][400, 1200, 3]
    assert not remove.on_screen(photo, roles.RESULT).data[..., 3].any()
    saving.save_result(remove, photo, roles.RESULT, tmp_path / "relit.tif")
    settle(remove)
    relit = np.atleast_3d(tifffile.imread(tmp_path / "relit.tif"))
    assert np.array_equal(np.isnan(relit), np.isnan(pixels))
    assert np.nanmean(relit) > np.nanmean(pixels) + 0.005


def test_plots_lie_on_a_mosaic_where_their_coordinates_say(viewer, mosaic, tmp_path):
    ring = [[500_000 + x, 5_000_000 - y] for x, y in ((10, 5), (20, 5), (20, 15), (10, 5))]
    crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
    shape = {"type": "Polygon", "coordinates": [ring]}
    features = [{"type": "Feature", "properties": {}, "geometry": shape}]
    path = tmp_path / "plots.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    corners, style, _ = shapes_for(viewer, mosaic, path, PlotOptions())()
    plots = viewer.add_shapes(corners, **style)
    np.testing.assert_allclose(plots.extent.world, [[5, 10], [15, 20]], atol=0.05)


def test_a_mosaic_in_a_folder_keeps_its_paint_while_away(
    viewer, detect, yard, settle, wait, tmp_path
):
    for name in "ab":
        write_map(tmp_path / f"{name}.tif", yard.image)
    detect.open_photo(tmp_path)
    settle(detect)
    detect.take_brush(SHADOW)
    viewer.layers.selection.active.paint((20, 20), SHADOW)
    for by in (1, -1):
        detect.chooser.step(by)
        settle(detect)
    detect.run()
    wait(photo := detect.source())
    assert [layer.name for layer in viewer.layers if "preview" not in layer.name] == ["a"]
    assert detect.on_screen(photo, roles.STROKES).data[20, 20] == SHADOW
    assert detect.on_screen(photo, roles.MASK).data[20, 20] == 1


def test_degrees_and_feet_become_metres():
    degrees = Place(rasterio.CRS.from_epsg(4326), from_origin(10, 60, 1e-6, 1e-6))
    feet = Place(rasterio.CRS.from_epsg(2227), from_origin(6e6, 2e6, 2, 2))
    assert ground_placement(degrees, (9, 9))["scale"] == pytest.approx((0.1112, 0.0556), rel=0.01)
    assert ground_placement(feet, (9, 9))["scale"] == pytest.approx((0.6096, 0.6096), rel=1e-4)


def drop(viewer, path):
    data, target = QMimeData(), viewer.window._qt_viewer
    data.setUrls([QUrl.fromLocalFile(str(path))])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(target, QDragEnterEvent(QPointF().toPoint(), *how))
    QApplication.sendEvent(target, QDropEvent(QPointF(), *how))


@pytest.mark.window
def test_a_dropped_map_is_ours_and_a_plain_tiff_stays_napari_s(
    make_napari_viewer, npe2pm, qtbot, yard, settle, wait, tmp_path
):
    viewer = make_napari_viewer(show=True)
    zarr.create_array(tmp_path / "a.zarr", data=yard.image)
    prepare(tmp_path / "a.zarr")(viewer)
    detect = viewer.window.dock_widgets["Detect shadows (napari-shadow)"]
    settle(detect)
    wait(viewer.layers["a"])
    assert viewer.layers["a shadows (preview)"].data.any()
    viewer.layers.clear()

    drop(viewer, write_map(tmp_path / "small.tif", yard.image[:90, :90]))
    qtbot.waitUntil(lambda: len(viewer.layers) == 1, timeout=60_000)
    assert tuple(viewer.layers.pop().scale) == (0.05, 0.05)
    tifffile.imwrite(tmp_path / "plain.tif", yard.image[:90, :90])
    with npe2pm.tmp_plugin(package="napari"):
        drop(viewer, tmp_path / "plain.tif")
    assert [layer.source.reader_plugin for layer in viewer.layers] == ["napari"]


def test_a_mosaics_plots_are_measured_with_the_paint(
    viewer, detect, mosaic, wait, run, settle, tmp_path
):
    ring = [(500_001, 4_999_999), (500_003, 4_999_999), (500_003, 4_999_995), (500_001, 4_999_995)]
    plots = {"type": "Polygon", "coordinates": [ring], "crs": {"name": "EPSG:32633"}}
    (tmp_path / "bed.geojson").write_text(json.dumps(plots))
    widget = MeasureWidget(viewer)
    widget.open_plots(tmp_path / "bed.geojson")
    assert settle(widget) == "Opened 1 plot."
    assert "Detect this photo" in run(widget)
    detect.method.value = "chromaticity"
    detect.run()
    wait(mosaic)
    paintwork, painted = state_of(mosaic).paintwork, np.full((100, 100), 2, np.uint8)
    painted[:40] = SHADOW
    edits = paintwork.edits.with_paint(painted, painted > 0, 0, 0, 1)
    paintwork.marks = replace(paintwork.marks, edits=edits)
    run(widget)
    (row,) = widget.rows
    assert (row["area"], row["shadow_area"]) == pytest.approx((8, 2))
    assert row["unit"] == "m²"
