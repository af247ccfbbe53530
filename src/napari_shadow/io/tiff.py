"""TIFF and GeoTIFF. (OpenCV scrambles planar 16-bit ones, and premultiplies alpha.)"""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image, TiffImagePlugin

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.io import photo_file
from napari_shadow.io.photo_file import ORIENTATION, PhotoFile

GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
NO_DATA = 42113
XMP = 700
CAMERA_TAGS = (271, 272, 306, 315, 33432)  # make, model, time, artist and copyright
DIRECTORIES = (34665, 34853)  # EXIF and GPS
INTEROPERABILITY = 40965
LARGEST_READ = 2**33
LARGEST_CLASSIC = 2**32 - 2**28


def band_axis(series: Any) -> int | None:
    """Of a single image's array. Pages that hold one band each count as bands."""
    axes = "".join(axis if axis in "YX" else "S" for axis in series.axes)
    if axes not in ("YX", "YXS", "SYX") or set(series.axes) & set("TZ"):
        raise ShadowError("This TIFF holds a stack; open it in the window, or save each frame.")
    return axes.index("S") if "S" in axes else None


def to_rgb(pixels: np.ndarray, page: Any) -> np.ndarray:
    kind = tifffile.PHOTOMETRIC(page.photometric).name
    if kind == "PALETTE" and page.colormap is not None:
        return page.colormap.T[pixels]
    if kind == "MINISWHITE":
        return ~pixels
    if kind == "SEPARATED" and pixels.shape[2] == 4 and pixels.dtype.kind == "u":
        white = np.float32(np.iinfo(pixels.dtype).max)
        return np.rint(~pixels[..., :3] * (~pixels[..., 3:] / white)).astype(pixels.dtype)
    if kind not in ("MINISBLACK", "RGB") and (kind, page.compression) != ("YCBCR", 7):
        raise ShadowError(f"This TIFF's colours are {kind}; save it as RGB or grey.")
    return pixels


def describe(page: Any, pixels: np.ndarray) -> PhotoFile:
    """`pixels` with the page's metadata, except its EXIF."""
    tags = [page.tags[code] for code in GEO_TAGS if code in page.tags]
    no_data, xmp = page.tags.valueof(NO_DATA), page.tags.valueof(XMP)
    return PhotoFile(
        pixels,
        profile=photo_file.fitting_profile(page.iccprofile, pixels),
        xmp=photo_file.upright_xmp(xmp.encode() if isinstance(xmp, str) else xmp),
        geo_tags=[(tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags],
        no_data=None if no_data is None else float(no_data),
        has_alpha=any(page.extrasamples[-1:]),
    )


def read_exif(file: BinaryIO) -> bytes | None:
    """The camera's tags from a file laid out as TIFF, as most RAW files are too."""
    file.seek(0)
    if file.read(4) not in (b"II*\0", b"MM\0*"):
        return None
    file.seek(0)
    found, kept = Image.Exif(), Image.Exif()
    found.load_from_fp(file)  # type: ignore[arg-type]
    kept.update({code: found[code] for code in CAMERA_TAGS if code in found})
    kept.update({code: _directory(found, code) for code in DIRECTORIES if code in found})
    return photo_file.serialise_exif(kept)


def _directory(exif: Image.Exif, code: int) -> dict[int, Any]:
    return {tag: value for tag, value in exif.get_ifd(code).items() if tag != INTEROPERABILITY}


def read(file: BinaryIO) -> PhotoFile:
    with tifffile.TiffFile(file) as tiff:
        series = tiff.series[0]
        page, axis = series.keyframe, band_axis(series)
        check_size(page.imagelength, page.imagewidth)
        if series.nbytes > LARGEST_READ:
            raise ShadowError(
                f"This TIFF unpacks to over the limit of {LARGEST_READ // 2**30} GiB."
            )
        if len(series.pages) > 1 and "C" not in series.axes:
            raise ShadowError("This TIFF holds a stack; open it in the window, or save each frame.")
        pixels = series.asarray()
        pixels = to_rgb(pixels if axis is None else np.moveaxis(pixels, axis, -1), page)
        found = describe(page, photo_file.upright(pixels, page.tags.valueof(ORIENTATION, 1)))
    return replace(found, exif=read_exif(file))


def write(
    file: BinaryIO,
    photo: PhotoFile,
    tiles: Iterator[np.ndarray] | None = None,
    shape: tuple[int, ...] | None = None,
) -> None:
    """Write `photo`; or `tiles` of an image of `shape`, of which `photo` holds the first."""
    pixels, exif = photo.pixels, photo_file.parse_exif(photo.exif)
    channels = np.atleast_3d(pixels).shape[2]
    extras = channels - (3 if channels > 2 else 1)
    is_big = np.prod(shape or pixels.shape, dtype=float) * pixels.itemsize > LARGEST_CLASSIC
    directories = [code for code in DIRECTORIES if code in exif and not is_big]
    tags = [
        *photo.geo_tags,
        *((code, "s", 0, str(exif[code]).encode(), True) for code in CAMERA_TAGS if code in exif),
        *((code + 1, "I", 1, 0, True) for code in directories),
        *([(XMP, "B", len(photo.xmp), photo.xmp, True)] if photo.xmp else []),
        *([(NO_DATA, "s", 0, f"{photo.no_data:.17g}", True)] if photo.no_data is not None else []),
    ]
    tifffile.imwrite(
        file,
        tiles or pixels,
        shape=shape or pixels.shape,
        dtype=pixels.dtype,
        tile=(pixels.shape[0], pixels.shape[1]) if tiles else None,
        bigtiff=bool(is_big),
        byteorder="<",
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha" if photo.has_alpha and extras == 1 else "unspecified"] * extras,
        compression="zlib",
        compressionargs={"level": 1},
        iccprofile=photo.profile,
        extratags=tags,
        metadata=None,
        buffersize=2**24,
    )
    if directories:
        _append_directories(file, exif, directories)


def _append_directories(file: BinaryIO, exif: Image.Exif, codes: list[int]) -> None:
    """tifffile writes no EXIF, so each directory takes over a spare tag that it did write."""
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        places = [tiff.pages.first.tags[code + 1].offset for code in codes]
    for code, place in zip(codes, places, strict=True):
        directory = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II", group=code)
        directory.update(_directory(exif, code))
        file.write(bytes(file.seek(0, 2) % 2))
        offset = file.tell()
        file.write(directory.tobytes(offset))
        file.seek(place)
        file.write(struct.pack("<HHII", code, 4, 1, offset))
