import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

import napari_shadow as ns
from napari_shadow.core import colour
from napari_shadow.io.photos import read_photo


def test_raw_comes_linear_under_the_srgb_curve(tmp_path):
    light = np.repeat([4000, 16000], 64)[None].repeat(128, axis=0).astype(np.uint16)
    bayer = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
    tifffile.imwrite(
        tmp_path / "a.DNG", light, photometric="cfa", extratags=[*bayer, (271, "s", 0, "Acme")]
    )
    file = read_photo(tmp_path / "a.DNG")
    dark, bright = colour.to_linear(file.pixels[64, [30, 100]] / 65535)
    assert bright / dark == pytest.approx([4, 4, 4], rel=0.02)
    assert b"Acme" in file.exif


def test_heic(tmp_path, scene):
    pillow_heif.from_pillow(Image.fromarray(scene.image)).save(tmp_path / "a.heic", quality=95)
    assert np.abs(read_photo(tmp_path / "a.heic").pixels - 1.0 * scene.image).mean() < 3


def test_a_missing_extra_gives_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    (tmp_path / "a.nef").write_text("raw")
    with pytest.raises(ns.ShadowError, match="pip install rawpy"):
        read_photo(tmp_path / "a.nef")


def test_a_huge_png_is_refused_from_its_header(tmp_path):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    header = b"IHDR" + struct.pack(">II5B", 30_000, 30_000, 8, 0, 0, 0, 0)
    data = path.read_bytes()
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ns.ShadowError, match="tiled TIFF"):
        read_photo(path)


@pytest.mark.parametrize(
    ("name", "options", "agreement"),
    [
        ("a.tif", {"format": "PNG"}, 1),
        ("a.JPG", {"format": "TIFF", "compression": "tiff_lzw"}, 1),
        ("photo", {"format": "WEBP", "lossless": True}, 1),
        ("a.png", {"format": "JPEG", "progressive": True, "quality": 92}, 0.98),
    ],
)
def test_any_format_under_any_name_gives_the_same_mask(tmp_path, scene, name, options, agreement):
    Image.fromarray(scene.image).save(tmp_path / name, **options)
    found = ns.detect(read_photo(tmp_path / name).pixels).mask
    assert (found == ns.detect(scene.image).mask).mean() >= agreement
