import csv
import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from rasterio.warp import transform_geom

import napari_shadow as ns
from napari_shadow.engine import results, views

UTM = "EPSG:32632"


def box(left, top, right, bottom):
    """In metres from the field's top left corner."""
    return shapely.box(500_000 + left, 5_300_000 - bottom, 500_000 + right, 5_300_000 - top)


PLOTS = {
    "=square": box(0, 0, 30, 30),
    "ring, é": box(5, 5, 15, 15) - box(6, 6, 8, 8),
    "007": box(1, 1, 2.05, 2) | box(20, 1, 23, 2.05),
}


def write_plots(path, plots=PLOTS, crs=UTM, stated=True, **options):
    shapes = [shapely.geometry.shape(transform_geom(UTM, crs, x)) for x in plots.values()]
    names = [np.array(list(plots), object), np.array(["tree"] * len(plots), object)]
    given = {"geometry_type": "Unknown", "crs": crs if stated else None} | options
    pyogrio.raw.write(path, shapely.to_wkb(shapes), names, ["Plot_ID", "label"], **given)
    return path


@pytest.mark.parametrize("suffix", [".shp", ".geojson", ".gpkg"])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
def test_any_format_and_crs_gives_the_same_rows(field, tmp_path, suffix, crs):
    rows = ns.measure(field[0], write_plots(tmp_path / f"plots{suffix}", crs=crs), field[1])
    assert [row["plot"] for row in rows] == list(PLOTS)
    assert [row["area"] for row in rows] == pytest.approx([900, 96, 4.2], rel=1e-5)
    assert [row["shadow_area"] for row in rows] == pytest.approx([300, 46, 1.05], rel=1e-5)
    assert {(row["unit"], row["status"]) for row in rows} == {("m²", "ok")}
    assert rows[0]["mean_red_edge"] == pytest.approx(0.5, abs=0.01)


def quadrangle(south, north, degrees):
    """The area between two parallels on the WGS 84 ellipsoid, in closed form."""
    e, sines = 0.0818191908426, np.sin(np.radians([south, north]))
    parts = sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e
    return 6_378_137**2 * (1 - e**2) * np.radians(degrees) / 2 * np.diff(parts)[0]


def latitude(northing):
    return np.degrees(np.arctan(np.sinh(northing / 6_378_137)))


@pytest.mark.parametrize(
    ("crs", "grid", "area"),
    [
        ("EPSG:4326", (1e-6, 0, 9, 0, -1e-6, 60), quadrangle(60 - 1e-4, 60, 1e-4)),
        ("EPSG:4326", (0.2, 0, 9, 0, -0.2, 60), quadrangle(40, 60, 20)),
        (
            "EPSG:3857",
            (1, 0, 0, 0, -1, 8e6),
            quadrangle(latitude(8e6 - 100), latitude(8e6), np.degrees(100 / 6_378_137)),
        ),
        ("EPSG:2227", (1, 0, 6e6, 0, -1, 2e6), 1e4 * (1200 / 3937) ** 2),
        (UTM, (0.3, 0.4, 5e5, 0.4, -0.3, 5e6), 2500),
        ('LOCAL_CS["site",UNIT["metre",1]]', (0.5, 0, 0, 0, -0.5, 0), 2500),
    ],
)
def test_areas_are_those_on_the_ground(write_map, crs, grid, area):
    path = write_map("a.tif", np.full((100, 100), 120, np.uint8), crs, Affine(*grid))
    (row,) = ns.measure(path, masks=np.ones((100, 100), bool))
    assert (row["area"], row["unit"]) == (pytest.approx(area, rel=2e-5), "m²")
    assert row["shadow_fraction"] == 1


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("suffix", [".shp", ".geojson", ".gpkg"])
def test_plots_with_no_crs_are_refused_until_one_is_given(field, tmp_path, suffix):
    path = write_plots(tmp_path / f"plots{suffix}", stated=False)
    with pytest.raises(ns.ShadowError, match=r"no coordinate system.*--plots-crs EPSG:32632"):
        ns.measure(field[0], path, field[1])
    assert ns.measure(field[0], path, field[1], plots_crs=UTM)[0]["area"] == 900


def test_plots_that_miss_are_named_with_the_cause(field, tmp_path):
    plots = {"in": box(1, 1, 2, 2), "half": box(38, 1, 42, 2), "out": box(3020, 15, 3021, 16)}
    rows = ns.measure(field[0], write_plots(tmp_path / "a.gpkg", plots), field[1])
    assert [row["covered_fraction"] for row in rows] == pytest.approx([1, 0.5, 0])
    assert (rows[2]["status"], rows[2]["shadow_fraction"]) == ("outside the picture", None)
    assert [note.split(": ")[1] for note in rows.notes] == ["out.", "half."]
    with pytest.raises(ns.ShadowError, match=r"No plot lies.* 2,99\d m from"):
        ns.measure(field[0], write_plots(tmp_path / "b.gpkg", {"out": plots["out"]}))
    degrees = shapely.geometry.shape(transform_geom(UTM, "EPSG:4326", plots["in"]))
    with pytest.raises(ns.ShadowError, match="swapped"):
        ns.measure(field[0], shapely.transform(degrees, np.fliplr))
    for on_the_map in (degrees, tmp_path / "a.gpkg"):
        with pytest.raises(ns.ShadowError, match="not georeferenced"):
            ns.measure(np.zeros((100, 100, 3), np.uint8), on_the_map)


def test_bad_files_of_plots_name_the_cause(field, tmp_path):
    def refusal(path, **options):
        with pytest.raises(ns.ShadowError) as caught:
            ns.measure(field[0], path, field[1], **options)
        return str(caught.value)

    two = write_plots(write_plots(tmp_path / "two.gpkg", layer="a"), layer="b")
    assert "--layer: a, b" in refusal(two)
    assert "choose from Plot_ID, label" in refusal(two, layer="b", name_field="row")
    assert "no polygons" in refusal(write_plots(tmp_path / "p.shp", {"a": shapely.Point(5e5, 5e6)}))
    write_plots(tmp_path / "a.shp").with_suffix(".shx").unlink()
    assert ".shx file is missing" in refusal(tmp_path / "a.shp")
    (tmp_path / "x.gpkg").write_text("<OGRVRTDataSource/>")
    assert "this is none" in refusal(tmp_path / "x.gpkg")
    (tmp_path / "x.geojson").write_text(json.dumps([1]))
    assert "damaged" in refusal(tmp_path / "x.geojson")
    (tmp_path / "x.geojson").write_text("{\n,}")
    assert "Line 2 is not valid JSON" in refusal(tmp_path / "x.geojson")


def test_plots_on_a_plain_picture_are_in_pixels(scene):
    labels = np.zeros(scene.mask.shape, np.int64)
    labels[20:120, 100:200], labels[50:60, 150:160] = 2**40, 3
    rows = ns.measure(scene.image, labels, scene.mask)
    assert [(row["plot"], row["area"]) for row in rows] == [("3", 100), (str(2**40), 9900)]
    assert rows[1]["shadow_area"] == scene.mask[labels > 3].sum()
    for sign in (1, -1):  # a GIS counts the rows downwards from 0
        (row,) = ns.measure(scene.image, shapely.box(100, sign * 20, 200, sign * 120), scene.mask)
        assert (row["shadow_area"], row["unit"]) == (scene.mask[labels > 0].sum(), "px")
    with pytest.raises(ns.ShadowError, match="for a picture of 100 × 240"):
        ns.measure(scene.image, labels[:, 100:200])


def test_tables_keep_text_as_text_and_a_geopackage_has_the_geometry(field, tmp_path):
    plots = PLOTS | {"out": box(90, 0, 91, 1)}
    rows = ns.measure(field[0], write_plots(tmp_path / "a.shp", plots), field[1])
    rows.save(tmp_path / "t.csv")
    saved = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert [row["plot"] for row in saved] == ["'=square", "ring, é", "007", "out"]
    assert (saved[0]["area"], saved[3]["shadow_fraction"]) == ("900", "")
    rows.save(tmp_path / "t.gpkg")
    about, _, shapes, columns = pyogrio.raw.read(tmp_path / "t.gpkg")
    fields = dict(zip(about["fields"], columns, strict=True))
    assert (about["crs"], list(fields["plot"])) == (UTM, list(plots))
    assert shapely.equals(shapely.from_wkb(shapes), list(plots.values())).all()
    np.testing.assert_allclose(fields["shadow_fraction"], [1 / 3, 46 / 96, 0.25, np.nan])


def test_a_streamed_mosaic_measures_the_mask_that_detect_gives(write_map, scene, monkeypatch):
    monkeypatch.setattr(views, "VIEW_PIXELS", 100)
    monkeypatch.setattr(results, "WINDOW", 128)
    choices = {"method": "chromaticity", "reduction": 2}
    found = ns.detect(scene.image, **choices)
    path, plot = write_map("a.tif", scene.image), box(5, 2, 25, 15)
    (row,) = ns.measure(path, plot, plots_crs=UTM, **choices)
    inside = np.s_[20:150, 50:250]
    assert 0.1 < row["shadow_fraction"] == pytest.approx(found.mask[inside].mean())
    assert row["expected_fraction"] == pytest.approx(found.probability[inside].mean(), abs=1e-5)
    assert row["sunlit_red"] == pytest.approx(scene.image[inside][~found.mask[inside], 0].mean())
