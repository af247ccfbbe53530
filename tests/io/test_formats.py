"""Which files open, and what is said of those that do not."""

import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image, ImageOps

from napari_shadow import ShadowError
from napari_shadow.core import colour, photo
from napari_shadow.io.photos import read_pages, read_photo

PIXELS = np.random.default_rng(0).integers(256, size=(24, 37, 3), dtype=np.uint8)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("encode", [imagecodecs.avif_encode, imagecodecs.jpegxl_encode])
def test_avif_and_jpeg_xl_open_at_their_depth(tmp_path, encode, bits):
    values = np.rint(PIXELS / 255 * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    (tmp_path / "a").write_bytes(encode(values, bitspersample=bits))
    pixels = read_photo(tmp_path / "a").pixels
    assert pixels.dtype == values.dtype
    assert np.abs(pixels / np.iinfo(pixels.dtype).max - PIXELS / 255).max() < 0.01


def test_a_dark_avif_of_10_bits_is_not_taken_for_linear_light(tmp_path):
    pixels = (500 * np.random.default_rng(0).random((64, 64, 3)) ** 4).astype(np.uint16)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(pixels, bitspersample=10))
    assert read_photo(tmp_path / "a.avif").photo().tone.encoding == "srgb"


def test_avif_is_read_upright(tmp_path):
    image = Image.fromarray(PIXELS[..., [0, 0, 0]])
    image.getexif()[274] = 6
    image.save(tmp_path / "a.avif", exif=image.getexif().tobytes(), quality=100)
    expected = np.asarray(ImageOps.exif_transpose(image), float)
    assert np.abs(read_photo(tmp_path / "a.avif").pixels - expected).max() < 3


@pytest.mark.parametrize("container", [False, True])
def test_jpeg_xl_is_refused_from_its_header(tmp_path, monkeypatch, container):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(PIXELS, usecontainer=container))
    monkeypatch.setattr(photo, "MAX_PIXELS", 100)
    with pytest.raises(ShadowError, match="37 × 24 pixels"):
        read_photo(tmp_path / "a.jxl")


@pytest.mark.parametrize("layer", ["", "View.Combined."])
def test_exr_is_linear_light(tmp_path, layer):
    linear = colour.to_linear(PIXELS / 255).astype(np.float16)
    planes = {layer + name: linear[..., index].copy() for index, name in enumerate("RGB")}
    with OpenEXR.File({}, planes | {"Z": np.ones((24, 37), np.float32)}) as file:
        file.write(str(tmp_path / "a.exr"))
    found = read_photo(tmp_path / "a.exr").photo()
    assert np.abs(found.decode(found.pixels) - PIXELS / 255).max() < 0.002


@pytest.mark.parametrize("name", ["a.gif", "a.tga", "a.ppm", "a.jp2", "gif.jpg"])
def test_a_valid_file_of_another_kind_is_not_called_damaged(tmp_path, name):
    Image.fromarray(PIXELS).save(tmp_path / name, "GIF" if name == "gif.jpg" else None)
    with pytest.raises(ShadowError, match="in a supported format"):
        read_photo(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.avif", "a.tif"])
def test_no_frame_is_dropped(tmp_path, name):
    first, second = Image.fromarray(PIXELS), Image.fromarray(~PIXELS)
    first.save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(ShadowError, match=r"2 (pictures|pages)"):
        read_photo(tmp_path / name)


@pytest.mark.parametrize("second", [PIXELS[:20, :30], PIXELS[::2, ::2]])
def test_a_smaller_page_counts_unless_it_is_a_thumbnail(tmp_path, second):
    for kind in (0, 1):
        with tifffile.TiffWriter(tmp_path / f"{kind}.tif") as writer:
            writer.write(PIXELS, metadata=None)
            writer.write(second, metadata=None, subfiletype=kind)
    with pytest.raises(ShadowError, match="2 pages"):
        read_photo(tmp_path / "0.tif")
    assert np.array_equal(read_pages(tmp_path / "0.tif")[1].pixels, second)
    assert np.array_equal(read_photo(tmp_path / "1.tif").pixels, PIXELS)
