"""Save result… writes what the commands write."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from napari.layers._source import layer_source
from PIL import Image

from napari_shadow.batch.folders import process_files
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core import colour
from napari_shadow.core.progress import finish
from napari_shadow.io.bands import RGB, Band
from napari_shadow.io.photo_file import PhotoFile, Place
from napari_shadow.io.photos import read_photo, write_photo
from napari_shadow.plugin import roles, saving
from napari_shadow.plugin.detect import DetectWidget
from napari_shadow.plugin.remove import RemoveWidget

PLACE = Place(rasterio.CRS.from_epsg(32633), rasterio.Affine(0.1, 0, 500_000, 0, -0.1, 4_000_000))
MAKE, ORIENTATION = 271, 274


@pytest.fixture
def image(small_scenes):
    return small_scenes[0].image


@pytest.fixture
def widget(viewer):
    return RemoveWidget(viewer)


@pytest.fixture
def save(widget, settle):
    def write(role, path):
        saving.save_result(widget, widget.source(), role, path)
        settle(widget)
        return read_photo(path)

    return write


def with_hole(pixels, value):
    pixels = pixels.copy()
    pixels[:20, :30] = value
    return pixels


def files(image):
    named = tuple(Band(name=name) for name in ("Blue", "Green", "Red", "NIR"))
    return {
        "16 bits": PhotoFile(image * np.uint16(257), dpi=(300, 300)),
        "no-data": PhotoFile(with_hole(image, 255), place=PLACE, no_data=255),
        "alpha": PhotoFile(with_hole(np.dstack([image, image[..., 0] | 255]), 0), place=PLACE),
        "scaled": PhotoFile(
            np.rint((0.3 * colour.to_linear(image / 255) + 0.2) / 2.75e-5).astype(np.uint16),
            place=PLACE,
            stated_bands=tuple(Band(role, scale=2.75e-5, offset=-0.2) for role in RGB),
        ),
        "bands": PhotoFile(image[..., [2, 1, 0, 0]], place=PLACE, stated_bands=named),
    }


@pytest.mark.parametrize("kind", ["16 bits", "no-data", "alpha", "scaled", "bands"])
def test_the_relit_file_equals_the_command_s(widget, settle, run, save, image, tmp_path, kind):
    write_photo(path := tmp_path / "a.tif", files(image)[kind])
    finish(process_files([path], Recipe(tmp_path / "out", remover="illumination")))
    widget.open_photo(path)
    settle(widget)
    run(widget)
    saved, wanted = save(roles.RESULT, tmp_path / "b.tif"), read_photo(tmp_path / "out/a.tif")
    assert not np.array_equal(saved.pixels, read_photo(path).pixels)
    assert np.array_equal(saved.pixels, wanted.pixels)
    assert replace(saved, pixels=None) == replace(wanted, pixels=None)


def test_a_linear_file_stays_linear_and_exact_in_the_light(
    widget, settle, run, save, image, tmp_path
):
    import OpenEXR

    linear = colour.to_linear(image / np.float32(255))
    OpenEXR.File({}, {"RGB": linear}).write(str(tmp_path / "a.exr"))
    widget.open_photo(tmp_path / "a.exr")
    settle(widget)
    run(widget)
    saved = save(roles.RESULT, tmp_path / "b.tif").pixels
    assert (saved == linear).mean() > 0.5
    shown = widget.output(widget.source(), roles.RESULT).data
    np.testing.assert_allclose(colour.to_srgb(saved), shown, atol=1e-4)


def test_a_map_s_corrected_mask_and_matte_lie_on_it(
    viewer, widget, settle, run, save, image, tmp_path
):
    write_photo(tmp_path / "a.tif", files(image)["no-data"])
    widget.open_photo(tmp_path / "a.tif")
    settle(widget)
    run(widget)
    viewer.layers["a shadows"].paint((110, 150), 1)
    for role, name in ((roles.MASK, "m.png"), (roles.MATTE, "s.tif"), (roles.MASK, "m.tif")):
        saved = save(role, tmp_path / name)
        assert (saved.place.crs, saved.place.transform) == (PLACE.crs, PLACE.transform)
    assert np.array_equal(saved.pixels, 255 * viewer.layers["a shadows"].data)
    assert (saved.pixels[110, 150], saved.valid[5, 5], saved.valid[50, 50]) == (255, False, True)


@pytest.fixture
def turned(image, tmp_path):
    exif = Image.Exif()
    exif[MAKE], exif[ORIENTATION] = "Pinhole", 6
    Image.fromarray(image).save(tmp_path / "a.jpg", exif=exif)
    return tmp_path / "a.jpg"


def test_a_photo_that_napari_opened_is_saved_upright_with_its_exif(
    viewer, widget, run, save, turned
):
    with layer_source(path=str(turned), reader_plugin="napari"), Image.open(turned) as opened:
        viewer.add_image(np.array(opened), name="a")
    run(widget)
    saved = save(roles.RESULT, turned.with_name("b.png"))
    assert np.array_equal(saved.pixels, np.rot90(viewer.layers["a shadow-free"].data, -1))
    assert b"Pinhole" in saved.exif


def test_reopened_work_finds_its_file_but_takes_no_other_photo_s_metadata(
    viewer, widget, settle, run, save, turned, tmp_path
):
    detect = DetectWidget(viewer)
    detect.open_photo(turned)
    settle(detect)
    run(widget)
    detect.save_work(detect.source(), work := tmp_path / "work" / "a.shadow")
    settle(detect)
    viewer.layers.clear()
    widget.open_photo(work)
    settle(widget)
    assert b"Pinhole" in save(roles.RESULT, tmp_path / "b.png").exif
    other = read_photo(turned)
    write_photo(turned, replace(other, pixels=255 - other.pixels))
    assert save(roles.RESULT, tmp_path / "c.png").exif is None
    assert "no metadata" in widget.saver.status.value
