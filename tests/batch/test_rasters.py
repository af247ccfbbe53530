"""A map keeps its place, its bands' meaning and its holes, whole or streamed."""

import csv
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.rpc import RPC

from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.progress import finish
from napari_shadow.io.datasets import list_dataset
from napari_shadow.io.photos import read_photo

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PLACE = {"crs": rasterio.CRS.from_epsg(32633), "transform": rasterio.Affine(2, 0, 5e5, 0, -2, 4e6)}
SHAPE = 96, 128
ROWS, COLUMNS = np.indices(SHAPE)
SHADOW, INSIDE = np.hypot(ROWS - 48, COLUMNS - 48) < 30, COLUMNS >= 32
GROUND = np.random.default_rng(0).normal(170, 4, (*SHAPE, 1)) * (1, 0.95, 0.85)
IMAGE = (GROUND * np.where(SHADOW[..., None], (0.42, 0.46, 0.56), 1)).astype(np.uint8)
both_ways = pytest.mark.parametrize("reduction", [None, 1])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    save("masks/a.tif", SHADOW.astype(np.uint8))
    return tmp_path


def save(name, pixels, roles=None, mask=None, place=PLACE, driver="GTiff", facts=None, **options):
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    size = planes.shape[::-1]
    with rasterio.open(name, "w", driver, *size, dtype=pixels.dtype, **place, **options) as file:
        if roles:
            file.colorinterp = [ColorInterp[role] for role in roles.split()]
        for fact, value in (facts or {}).items():
            setattr(file, fact, value)
        file.write(planes)
        if mask is not None:
            file.write_mask(mask)


def run(folder, output="out", **recipe):
    if "detector" not in recipe:
        recipe = {"remover": "relight", "masks": folder / "masks"} | recipe
    return finish(process_files([folder / "images"], Recipe(folder / output, **recipe)))


def save_with_holes(way, name="images/a.tif"):
    pixels, alpha = IMAGE * INSIDE[..., None], INSIDE * np.uint8(255)
    if way == "alpha":
        save(name, np.dstack([IMAGE, alpha]), "red green blue alpha")
    elif way == "fifth band":
        save(name, np.dstack([IMAGE, IMAGE[..., 0], alpha]), "red green blue undefined alpha")
    elif way == "first band":
        save(name, np.dstack([alpha, IMAGE]), "alpha red green blue", photometric="minisblack")
    elif way in ("internal", "beside"):
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=way == "internal"):
            save(name, IMAGE, mask=INSIDE)
    elif way == "value":
        save(name, pixels, nodata=0)
    elif way == "one band":
        values = IMAGE / np.float32(255)
        values[~INSIDE, 1] = -9999
        save(name, values, nodata=-9999)
    elif way == "sparse":
        save(name, pixels, tiled=True, blockxsize=32, blockysize=32, sparse_ok=True)
    else:
        save(name, np.where(INSIDE[..., None], IMAGE, np.uint8([1, 2, 3])))
        bands = "".join(
            f'<PAMRasterBand band="{n}"><NoDataValue>{n}</NoDataValue></PAMRasterBand>'
            for n in (1, 2, 3)
        )
        Path(f"{name}.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")


WAYS = "alpha,fifth band,first band,internal,beside,value,one band,sparse,differing values"


@both_ways
@pytest.mark.parametrize("way", WAYS.split(","))
def test_every_way_of_saying_no_data_is_honoured_and_kept(folder, way, reduction):
    save_with_holes(way)
    assert not run(folder, reduction=reduction).failures
    with (folder / "out/shadows.csv").open(encoding="utf-8-sig") as table:
        fraction = float(next(csv.DictReader(table))["shadow_fraction"])
    assert fraction == pytest.approx(SHADOW[INSIDE].mean(), abs=0.01)
    before, after = (read_photo(folder / name / "a.tif") for name in ("images", "out"))
    assert np.array_equal(after.photo().valid, INSIDE)
    assert [band.role for band in after.bands] == [band.role for band in before.bands]
    assert np.array_equal(after.pixels[~INSIDE], before.pixels[~INSIDE])
    gains = after.pixels[SHADOW & INSIDE].mean(axis=0) / before.pixels[SHADOW & INSIDE].mean(axis=0)
    for band, gain in zip(after.bands, gains, strict=True):
        assert gain == 1 if band.role == "alpha" else gain > 1.4
    assert np.array_equal(list_dataset(folder)[0].read().photo.valid, INSIDE)


@both_ways
def test_a_mask_hides_the_outside_and_serves_again(folder, reduction):
    save_with_holes("internal")
    soft = folder / "soft"
    report = run(folder, "found", detector="chromaticity", reduction=reduction, soft_output=soft)
    assert not report.failures
    for name in ("found/a.tif", "soft/a.tif"):
        with rasterio.open(name) as result:
            assert np.array_equal(result.read_masks(1) > 0, INSIDE)
            assert (result.crs, result.transform) == tuple(PLACE.values())
    assert run(folder, masks=folder / "found", reduction=reduction).written == 1


def test_a_georeferenced_matte_serves_as_the_mask(folder):
    save_with_holes("internal")
    run(folder, remover="illumination", soft_output=folder / "mattes")
    run(folder, "again", remover="illumination", masks=folder / "mattes")
    first, again = (read_photo(folder / name / "a.tif").pixels for name in ("out", "again"))
    assert again[SHADOW & INSIDE].mean() > 1.3 * IMAGE[SHADOW & INSIDE].mean()
    assert np.abs(first - 1.0 * again).mean() < 3


@pytest.mark.parametrize("way", ["value", "internal", "alpha"])
def test_a_masks_own_no_data_is_neither_shadow_nor_lit(folder, way):
    save("images/a.tif", IMAGE)
    labels = np.where(INSIDE, SHADOW, 255).astype(np.uint8)
    if way == "alpha":
        save("masks/a.tif", np.dstack([labels, INSIDE * np.uint8(255)]), "gray alpha")
    else:
        save("masks/a.tif", labels, **({"nodata": 255} if way == "value" else {"mask": INSIDE}))
    example = list_dataset(folder)[0].read()
    assert np.array_equal(example.mask, SHADOW & INSIDE)
    assert np.array_equal(example.known, INSIDE)


def test_no_band_is_relit_to_the_no_data_value_or_away_from_it(folder):
    pixels = IMAGE.copy()
    pixels[40, 40], pixels[50, 50] = (250, 70, 70), (255, 70, 70)
    save("images/a.tif", pixels, nodata=255)
    run(folder)
    result = read_photo(folder / "out/a.tif").pixels
    assert result[40, 40, 0] == 254
    assert np.array_equal(result == 255, pixels == 255)


@both_ways
def test_bands_are_chosen_by_their_names_and_keep_their_meaning(folder, reduction):
    light = np.dstack([IMAGE[..., ::-1], IMAGE[..., :2], IMAGE[..., 0]]) * np.uint16(200)
    names = "Blue", "Green", "Red (668 nm)", "NIR", "Red edge", "Cloud mask"
    facts = {"descriptions": names, "scales": (1e-4,) * 6, "offsets": (-0.1,) * 6}
    save("images/a.tif", light, facts=facts | {"units": ("%",) * 6})
    with rasterio.open("images/a.tif", "r+") as file:
        file.update_tags(flight="7")
        file.update_tags(4, wavelength="842", STATISTICS_MEAN="1")
    assert read_photo(folder / "images/a.tif").colour_bands() == (2, 1, 0)
    assert not run(folder, reduction=reduction).failures
    with rasterio.open("out/a.tif") as result:
        assert {fact: getattr(result, fact) for fact in facts} == facts
        assert (result.units[0], result.tags()["flight"]) == ("%", "7")
        assert result.tags(4) == {"wavelength": "842"}
        assert np.array_equal(result.read(6), light[..., 5])
        assert result.read(4)[SHADOW].mean() > 1.4 * light[SHADOW, 3].mean()


@both_ways
def test_rpcs_and_control_points_survive(folder, reduction):
    terms = [1.0] + [0.0] * 19
    rpcs = RPC(1, 2, 3, 4, terms, terms, 5, 6, 7, 8, terms, terms, 9, 10)
    points = [GroundControlPoint(y, x, 10 + x, 50 - y) for y, x in ((0, 0), (0, 9), (9, 0))]
    save("images/a.tif", IMAGE, place={"rpcs": rpcs, "gcps": points, "crs": "EPSG:4326"})
    run(folder, reduction=reduction)
    with rasterio.open("out/a.tif") as result:
        assert (result.rpcs.lat_off, result.rpcs.samp_scale) == (3, 10)
        assert ([p.x for p in result.gcps[0]], result.gcps[1].to_epsg()) == ([10, 19, 10], 4326)


def test_rpcs_beside_a_tiff_go_into_its_result(folder):
    Image.fromarray(IMAGE).save("images/a.tif")
    names = "LINE", "SAMP", "LAT", "LONG", "HEIGHT"
    keys = [f"{name}_{kind}" for name in names for kind in ("OFF", "SCALE")]
    parts = product(names[:2], ("NUM", "DEN"), range(1, 21))
    keys += [f"{name}_{kind}_COEFF_{number}" for name, kind, number in parts]
    Path("images/a_RPC.TXT").write_text("".join(f"{key}: 3\n" for key in keys))
    run(folder)
    with rasterio.open("out/a.tif") as result:
        assert result.rpcs.lat_off == 3


@pytest.mark.parametrize("file_format", ["png", "jpg", "tif"])
def test_a_world_file_survives_and_is_watched(folder, file_format):
    Image.fromarray(IMAGE).save("images/a.jpg")
    (folder / "images/a.prj").write_text(PLACE["crs"].to_wkt())
    for east in (500001, 7):
        (folder / "images/a.jgw").write_text(f"2\n0\n0\n-2\n{east}\n3999999\n")
        assert run(folder, file_format=file_format).written == 1
        with rasterio.open(f"out/a.{file_format}") as result:
            assert (result.crs, result.transform[2], result.transform[5]) == (
                PLACE["crs"],
                east - 1,
                4e6,
            )
    assert run(folder, file_format=file_format).kept == 1


def test_a_georeferenced_photo_keeps_its_gps_and_its_xmp(folder):
    exif = Image.Exif()
    exif[34853] = {1: "N", 2: (46.0, 50.0, 33.5)}
    Image.fromarray(IMAGE).save("images/a.jpg", exif=exif, xmp=b'<x a="1"/>')
    (folder / "images/a.wld").write_text("2\n0\n0\n-2\n1\n1\n")
    assert "except as GDAL's metadata" in run(folder, file_format="tif").summary(folder)
    result = read_photo(folder / "out/a.tif")
    assert (result.tags[""]["EXIF_GPSLatitude"], result.xmp) == ("(46) (50) (33.5)", b'<x a="1"/>')


def test_a_png_of_a_map_is_rgb_and_transparent_outside(folder):
    save("images/a.tif", IMAGE[..., ::-1], "blue green red", INSIDE, photometric="minisblack")
    run(folder, file_format="png")
    with Image.open("out/a.png") as result:
        assert np.array_equal(np.asarray(result)[..., 3] > 0, INSIDE)
        assert result.getpixel((127, 0))[:3] == tuple(IMAGE[0, 127])
    assert (folder / "out/a.pgw").read_text().split()[4] == "500001.0"


@both_ways
def test_a_result_is_cloud_optimised_with_overviews(folder, reduction):
    save("images/a.tif", wide := np.tile(IMAGE, (1, 5, 1)), mask=np.tile(INSIDE, (1, 5)))
    save("masks/a.tif", np.zeros(wide.shape[:2], np.uint8))
    run(folder, reduction=reduction)
    with rasterio.open("out/a.tif") as result:
        assert (result.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], result.overviews(1)) == ("COG", [2])
        assert np.array_equal(result.read_masks(1) > 0, np.tile(INSIDE, (1, 5)))
    assert np.array_equal(read_photo(folder / "out/a.tif").pixels, wide)
    assert {path.name for path in (folder / "out").glob("[!.]*")} == {"a.tif", "shadows.csv"}


@pytest.mark.parametrize("ending", [".msk", ".ovr"])
def test_a_sidecar_cannot_bring_in_another_file(folder, ending):
    save("images/a.tif", IMAGE)
    (folder / f"images/a.tif{ending}").write_text(
        '<VRTDataset rasterXSize="128" rasterYSize="96"><VRTRasterBand dataType="Byte" band="1">'
        "<SimpleSource><SourceFilename>masks/a.tif</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    assert "is not a TIFF" in run(folder).failures[0]


def test_a_name_is_never_taken_for_an_address(folder):
    save("images/a.tif", IMAGE)
    path = (folder / "images/a.tif").rename(folder / "zip:é #1!b.tif")
    assert read_photo(path.relative_to(folder)).place.transform == PLACE["transform"]


def test_ordinary_photos_do_not_load_gdal(folder):
    for name in ("a.jpg", "b.tif"):
        Image.fromarray(IMAGE).save(folder / "images" / name)
    program = """
import sys
from pathlib import Path
import napari_shadow.batch.folders
from napari_shadow.io.photos import read_photo, write_photo
for path in Path("images").iterdir():
    write_photo(Path(path.stem + ".tif"), read_photo(path))
sys.exit("rasterio" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
