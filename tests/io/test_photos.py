from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from napari_shadow import ShadowError
from napari_shadow.io.files import writing
from napari_shadow.io.photos import PhotoFile, read_mask, read_photo, write_photo

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta tiff:Orientation="6" drone:Yaw="12"/>'
GPS = 0x8825


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_read_upright(tmp_path, scene, suffix, orientation):
    image = Image.fromarray(scene.image)
    image.getexif()[274] = orientation
    image.save(path := tmp_path / f"é{suffix}", exif=image.getexif())
    assert np.array_equal(read_photo(path).pixels, ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "CMYK"),
        ("a.png", "P"),
        ("a.tif", "P"),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
        ("a.tif", "CMYK"),
    ],
)
def test_colour_modes_become_rgb(tmp_path, scene, name, mode):
    image = Image.fromarray(scene.image).convert(mode)
    image.save(tmp_path / name, quality=98) if name != "a.tif" else image.save(tmp_path / name)
    pixels = read_photo(tmp_path / name).pixels
    pixels = pixels / 257 if pixels.dtype == np.uint16 else pixels
    assert np.abs(pixels - np.asarray(image.convert("RGB"), float)).mean() < 2.5


def test_16_bits_survive(tmp_path):
    pixels = np.random.default_rng(0).integers(65536, size=(9, 11, 3), dtype=np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    planes = pixels.transpose(2, 0, 1)
    tifffile.imwrite(
        tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", compression="lzw"
    )
    for name in ("a.png", "a.tif"):
        write_photo(tmp_path / f"copy {name}", read_photo(tmp_path / name))
        assert np.array_equal(read_photo(tmp_path / f"copy {name}").pixels, pixels)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_gps_and_the_profile_are_kept_and_the_orientation_is_reset(tmp_path, scene, suffix):
    exif = Image.Exif()
    exif[274], exif[GPS] = 6, {1: "N", 2: (46.0, 50.0, 33.5)}
    Image.fromarray(scene.image).save(tmp_path / "a.jpg", exif=exif, icc_profile=PROFILE, xmp=XMP)
    for name in ("a.jpg", f"b{suffix}"):  # the second time, it reads what it wrote
        write_photo(tmp_path / f"b{suffix}", read_photo(tmp_path / name))
    with Image.open(tmp_path / f"b{suffix}") as copy:
        assert copy.size == (240, 320)
        assert copy.info["icc_profile"] == PROFILE
        assert copy.getexif().get_ifd(GPS)[2] == (46, 50, 33.5)
        assert copy.getexif().get(274, 1) == 1
    assert read_photo(tmp_path / f"b{suffix}").xmp == XMP.replace(b"6", b"1")
    assert (tmp_path / f"b{suffix}").read_bytes().count(b"ns.adobe.com/xap") == (suffix == ".jpg")


def test_georeferencing_is_kept(tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.image, extratags=[(33550, "d", 3, (0.1, 0.1, 0))])
    write_photo(tmp_path / "b.tif", read_photo(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as copy:
        assert copy.pages.first.tags[33550].value == (0.1, 0.1, 0)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA"])
def test_masks_in_any_mode(tmp_path, scene, suffix, mode):
    Image.fromarray(scene.mask).convert(mode).save(path := tmp_path / f"m{suffix}")
    assert (read_mask(path, scene.mask.shape) == scene.mask).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_truncated_file_is_refused(tmp_path, scene, suffix, share):
    Image.fromarray(scene.image).save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ShadowError, match=r"a\.\w+: This file is damaged"):
        read_photo(path)


def test_a_stack_is_refused(tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([scene.image] * 2))
    with pytest.raises(ShadowError, match="stack"):
        read_photo(tmp_path / "a.tif")


def test_a_format_that_would_lose_bits_is_refused(tmp_path, scene):
    with pytest.raises(ShadowError, match="bit depth"):
        write_photo(
            tmp_path / "a.jpg", replace(PhotoFile(scene.image), pixels=scene.image * np.uint16(257))
        )
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")

    def fill_the_disk():
        with writing(path) as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ShadowError, match="No space left"):
        fill_the_disk()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]
