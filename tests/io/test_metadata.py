"""What a photo says about itself reaches its result."""

import struct
from io import BytesIO
from itertools import pairwise

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, IptcImagePlugin, PngImagePlugin

from napari_shadow.io import exif
from napari_shadow.io.photos import read_photo, write_photo, write_photo_into

PIXELS = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
ARTIST = "Zoë 山田".encode() + b"\0"
NOTE, NOTE_AT = b"a maker's note", 200
CAPTION = b"\x1c\x02\x78\x00\x05Caf\xc3\xa9"


def encoded(pixels, kind="JPEG", **options):
    Image.fromarray(pixels).save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


THUMBNAIL = encoded(PIXELS[:8, :8])


def camera_exif(order):
    def directory(rows, following=0):
        packed = b"".join(struct.pack(order + "HHII", *row) for row in rows)
        return struct.pack(order + "H", len(rows)) + packed + struct.pack(order + "I", following)

    turned = 6 if order == "<" else 6 << 16
    parts = {
        0: (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8),
        8: directory([(274, 3, 1, turned), (315, 2, len(ARTIST), 150), (34665, 4, 1, 60)], 100),
        60: directory([(37500, 7, len(NOTE), NOTE_AT)]),
        100: directory([(513, 4, 1, 300), (514, 4, 1, len(THUMBNAIL))]),
        150: ARTIST,
        NOTE_AT: NOTE,
        300: THUMBNAIL,
    }
    block = b""
    for offset, part in parts.items():
        block = block.ljust(offset, b"\0") + part
    return b"Exif\0\0" + block


def copied(folder, *names):
    for source, target in pairwise(names):
        write_photo(folder / target, read_photo(folder / source))
    return folder / names[-1]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("via", ["b.jpg", "b.png", "b.tif"])
def test_a_cameras_metadata_survives_and_its_thumbnail_does_not(tmp_path, via, order):
    resources = b"Photoshop 3.0\0" + b"".join(
        b"8BIM" + struct.pack(">HHI", code, 0, len(data)) + data + bytes(len(data) % 2)
        for code, data in ((0x40C, THUMBNAIL), (0x404, CAPTION))
    )
    xmp = b"<x><xmp:Thumbnails><i>old pixels</i></xmp:Thumbnails></x>"
    data = encoded(PIXELS, exif=camera_exif(order), dpi=(300, 150), xmp=xmp)
    segment = b"\xff\xed" + struct.pack(">H", len(resources) + 2) + resources
    (tmp_path / "a.jpg").write_bytes(data[:20] + segment + data[20:])
    with Image.open(copied(tmp_path, "a.jpg", via, "c.jpg")) as result:
        assert (result.size, result.info["dpi"]) == ((24, 32), (150, 300))
        assert IptcImagePlugin.getiptcinfo(result)[2, 120].decode() == "Café"
        assert result.info["xmp"] == b"<x></x>"
        assert result.getexif().get(274, 1) == 1
        assert result.getexif().get_ifd(34665)[37500] == NOTE
        assert ARTIST in result.info["exif"]
        assert result.info["exif"][6:].index(NOTE) == NOTE_AT  # its own offsets depend on this
    assert THUMBNAIL[-40:] not in (tmp_path / via).read_bytes()


def test_a_tiff_keeps_its_resolution_and_its_calibration(tmp_path):
    tags = [(50714, "H", 4, (4800,) * 4), (48021, "d", 2, (0.5, 2.0)), (271, "s", 0, "Acme")]
    band = PIXELS[..., 0] * np.uint16(200)
    options = {"resolution": (100, 100), "resolutionunit": "centimeter", "byteorder": ">"}
    tifffile.imwrite(tmp_path / "a.tif", band, extratags=tags, **options)
    with tifffile.TiffFile(copied(tmp_path, "a.tif", "b.tif")) as result:
        page = result.pages.first
        assert [page.tags[tag[0]].value for tag in tags] == [tag[3] for tag in tags]
        assert page.get_resolution("inch") == pytest.approx((254, 254))
        assert np.array_equal(page.asarray(), band)


def test_premultiplied_alpha_is_undone_for_the_work_and_restored_in_a_tiff(tmp_path):
    stored = np.dstack([PIXELS // 2, np.full(PIXELS.shape[:2], 128, np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", stored, extrasamples=["assocalpha"])
    assert np.abs(read_photo(tmp_path / "a.tif").photo().pixels - 1.0 * PIXELS).max() <= 2
    with tifffile.TiffFile(copied(tmp_path, "a.tif", "b.tif")) as result:
        assert result.pages.first.extrasamples == (1,)
        assert np.array_equal(result.asarray(), stored)


def test_four_bits_fill_the_range(tmp_path):
    levels = PIXELS[..., 0] >> 4
    tifffile.imwrite(tmp_path / "a.tif", levels[:, ::2] << 4 | levels[:, 1::2], metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(4)
        tiff.pages.first.tags["ImageWidth"].overwrite(32)
    assert np.array_equal(read_photo(tmp_path / "a.tif").pixels, levels * 17)


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_an_hdr_colour_tag_is_kept_in_png_and_missed_aloud_elsewhere(tmp_path, name):
    if name == "a.avif":
        (tmp_path / name).write_bytes(imagecodecs.avif_encode(PIXELS, primaries=9, transfer=16))
    else:
        pillow_heif.from_pillow(Image.fromarray(PIXELS)).save(
            tmp_path / name, save_nclx_profile=True, color_primaries=9, transfer_characteristics=16
        )
    assert b"cICP\x09\x10\x00\x01" in copied(tmp_path, name, "b.png", "c.png").read_bytes()
    lost = write_photo_into(BytesIO(), tmp_path / "d.tif", read_photo(tmp_path / name))
    assert lost == ["colour tags that only PNG holds"]


def test_a_png_keeps_its_gamma_text_and_transparent_grey(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", struct.pack(">I", 100_000))
    info.add_itxt("Author", "山田")
    Image.fromarray(PIXELS[..., 0]).save(tmp_path / "a.png", pnginfo=info, transparency=7)
    assert np.array_equal(read_photo(tmp_path / "a.png").photo().valid, PIXELS[..., 0] != 7)
    with Image.open(copied(tmp_path, "a.png", "b.png")) as result:
        assert result.info == {"gamma": 1, "Author": "山田", "transparency": 7}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_damaged_metadata_does_not_spoil_a_good_photo(tmp_path, kind):
    (path := tmp_path / "a").write_bytes(encoded(PIXELS, kind))
    clean, random = np.sort(read_photo(path).pixels, axis=None), np.random.default_rng(1)
    for _ in range(40):
        block = np.frombuffer(camera_exif("<"), np.uint8)[: random.integers(7, 400)].copy()
        block[random.integers(6, len(block), 6)] = random.integers(256, size=6)
        path.write_bytes(encoded(PIXELS, kind, exif=block.tobytes(), icc_profile=b"no profile"))
        assert np.array_equal(np.sort(read_photo(path).pixels, axis=None), clean)
        for target in ("b.png", "b.tif"):
            result = read_photo(copied(tmp_path, "a", target))
            assert np.array_equal(np.sort(result.pixels, axis=None), clean)


def test_a_maker_note_too_large_for_jpeg_is_named_and_the_rest_is_kept(tmp_path):
    tags = Image.Exif()
    tags[34665] = {37500: b"x" * 70_000, 36867: "2020:01:02 03:04:05"}
    Image.fromarray(PIXELS).save(tmp_path / "a.png", exif=tags)
    with (tmp_path / "b.jpg").open("wb") as file:
        lost = write_photo_into(file, tmp_path / "b.jpg", read_photo(tmp_path / "a.png"))
    assert lost == ["a maker note of over 64 kB"]
    assert exif.time_taken(read_photo(tmp_path / "b.jpg").exif) == "2020:01:02 03:04:05"
