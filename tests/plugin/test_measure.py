import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from affine import Affine
from PIL import Image
from rasterio.warp import transform_geom

import napari_shadow as ns
from benchmarks.orchard import photograph
from napari_shadow.plugin import frames, layers, outputs, roles
from napari_shadow.plugin.measure import MeasureWidget


def nearly(rows):
    return [
        {key: pytest.approx(x, rel=1e-5) if isinstance(x, float) else x for key, x in row.items()}
        for row in rows
    ]


def pick(row, *names):
    return [row[name] for name in names]


def test_plots_are_measured_in_the_layers_units(viewer, run, settle, scene, tmp_path):
    photo = viewer.add_image(scene.image, scale=(0.5, 0.5), units=("m", "m"))
    mask = np.zeros(scene.mask.shape, bool)
    mask[:, :100] = True
    outputs.show_mask(viewer, photo, mask)
    box = np.array([[9.75, 39.75], [9.75, 79.75], [29.75, 79.75], [29.75, 39.75]])
    shapes = viewer.add_shapes(
        [box, box, box[:2]],
        shape_type=["rectangle", "ellipse", "line"],
        units=("m", "m"),
        features={"name": ["=A", "", "C"]},
    )
    widget, wanted = MeasureWidget(viewer), ("plot", "area", "shadow_area", "unit")
    run(widget)
    assert pick(widget.rows[0], *wanted) == ["=A", 800, 200, "m²"]
    assert pick(widget.rows[1], "plot", "area") == ["2", pytest.approx(200 * np.pi)]
    assert widget.rows[2]["status"] == "no area"
    widget.save_table(tmp_path / "plots.csv")
    settle(widget)
    assert "'=A,800,200,m²,0.25" in (tmp_path / "plots.csv").read_text("utf-8")
    viewer.layers.remove(shapes)
    viewer.add_labels(np.full((20, 40), 70_000), translate=(10.25, 40.25), units=("m", "m"))
    run(widget)
    assert pick(widget.rows[0], *wanted) == ["70000", 800, 200, "m²"]


def test_a_square_on_the_pixels_centres_has_its_own_area(viewer, run):
    photo = viewer.add_image(np.full((320, 320, 3), 120, np.uint8))
    outputs.show_mask(viewer, photo, np.zeros((320, 320), bool))
    widget = MeasureWidget(viewer)
    viewer.add_shapes([[[5, 5], [305, 305]]], shape_type="rectangle")
    run(widget)
    assert pick(widget.rows[0], "area", "unit") == [90_000, "px"]


def test_plots_go_from_a_gis_to_the_window_and_back(viewer, run, settle, scene, tmp_path):
    grid, path = Affine(0.1, 0, 5e5, 0, -0.1, 53e5), tmp_path / "field.tif"
    with rasterio.open(path, "w", "GTiff", 320, 240, 4, "EPSG:32632", grid, "uint16") as file:
        file.write(np.moveaxis(scene.image, 2, 0)[[2, 1, 0, 0]] * np.uint16(200))
        file.descriptions = "Blue", "Green", "Red", "NIR"
    ring = shapely.box(20, 30, 200, 150) - shapely.box(60, 60, 140, 120)
    shapes = {"ring": ring | shapely.box(80, 80, 90, 90), "sun": shapely.box(20, 190, 60, 220)}
    on_map = (shapely.affinity.affine_transform(x, grid.to_shapely()) for x in shapes.values())
    features = [
        {"properties": {"id": name}, "geometry": transform_geom("EPSG:32632", "EPSG:4326", shape)}
        for name, shape in zip(shapes, on_map, strict=True)
    ]
    (plots := tmp_path / "plots.geojson").write_text(json.dumps({"features": features}))
    widget = MeasureWidget(viewer)
    widget.open_photo(path)
    settle(widget)
    widget.open_plots(plots)
    assert settle(widget) == "Opened 2 plots."
    layer = viewer.layers["plots"]
    np.testing.assert_allclose(layer.data[1].min(axis=0), (189.5, 19.5), atol=1e-3)
    outputs.show_mask(viewer, widget.source(), scene.mask)
    run(widget)
    expected = ns.measure(path, plots, scene.mask)
    assert list(widget.rows) == nearly(expected)
    assert layer.face_color[1, :3].sum() > layer.face_color[0, :3].sum()
    for save, name in ((widget.save_plots, "again.geojson"), (widget.save_table, "again.gpkg")):
        save(tmp_path / name)
        settle(widget)
        again = ns.measure(path, tmp_path / name, scene.mask)
        assert list(again) == nearly(expected)

    with rasterio.open(shutil.copy(path, tmp_path / "next.tif"), "r+") as file:
        file.transform = Affine(0.1, 0, 5e5 + 1, 0, -0.1, 53e5)
    widget.open_photo(tmp_path)
    settle(widget)
    widget.all_frames.value, widget.method.value = True, "chromaticity"
    run(widget)
    moved = ns.measure(tmp_path / "next.tif", plots, scene.mask)[1]
    assert widget.rows[3]["mean_red"] == pytest.approx(moved["mean_red"], rel=1e-5)
    widget.chooser.step(1)
    settle(widget)
    assert "another map" in run(widget)


@pytest.mark.parametrize("kind", ["video", "stack", "folder"])
def test_all_frames_are_measured_with_the_corrected_ones_as_corrected(
    viewer, run, settle, day, write_video, tmp_path, kind
):
    pictures, path = [photograph(day[hour][0]) for hour in (5, 9, 12)], tmp_path / "day"
    if kind == "video":
        path = write_video(pictures)
    elif kind == "stack":
        tifffile.imwrite(path := tmp_path / "day.tif", np.array(pictures), photometric="rgb")
    for index, picture in enumerate(pictures if kind == "folder" else ()):
        path.mkdir(exist_ok=True)
        Image.fromarray(picture).save(path / f"{index}.png")
    widget = MeasureWidget(viewer)
    widget.open_photo(path)
    settle(widget)

    def go_to(place):
        if kind == "folder":
            widget.chooser.step(place - widget.workspace.album.place)
            settle(widget)
        viewer.dims.set_current_step(0, place)

    go_to(1)
    widget.attempt(lambda photo: outputs.show_mask(viewer, photo, np.ones((96, 160), bool)))
    assert np.abs(widget.source().data.astype(int) - pictures[1]).mean() < 8
    go_to(2)
    widget.all_frames.value, widget.interval.value = True, "2h"
    widget.method.value = "chromaticity"
    assert "no direct light" in run(widget)
    fractions = [row["shadow_fraction"] for row in widget.rows]
    assert fractions[:2] == [None, 1]
    assert 0 < fractions[2] < 0.6
    np.testing.assert_allclose(widget.chart.figure.axes[0].lines[0].get_xdata(), [0, 2, 4])
    whole = frames.whole_of(viewer, widget.source())
    assert set(np.unique(layers.output(viewer, whole, roles.SHADE_MAP).data)) == {2, 4}


@pytest.mark.window
def test_dropped_plots_land_on_the_photo(make_napari_viewer, scene, tmp_path):
    viewer, path = make_napari_viewer(), tmp_path / "beds.geojson"
    path.write_text(shapely.to_geojson(shapely.box(10, 20, 110, 70)))
    with pytest.raises(Exception, match="orthophoto first"):
        viewer.open(path, plugin="napari-shadow")
    viewer.add_image(scene.image, scale=(2, 2))
    (layer,) = viewer.open(path, plugin="napari-shadow")
    np.testing.assert_allclose(layer.extent.world, [[39, 19], [139, 219]])
