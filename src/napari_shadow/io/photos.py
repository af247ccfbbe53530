"""Photos and masks on disk. Photos are read upright, at their own bit depth."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.tiling import Window
from napari_shadow.io import cameras, pictures, png, sidecars
from napari_shadow.io.bands import Band
from napari_shadow.io.files import naming, reading, writing
from napari_shadow.io.photo_file import PhotoFile

TIFF_SUFFIXES = {".tif", ".tiff"}
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".avif", ".jxl", ".exr"}
SUFFIXES |= TIFF_SUFFIXES | cameras.RAW_SUFFIXES | cameras.HEIC_SUFFIXES
# How each format starts. The first four have the names of GDAL's drivers for them.
SIGNATURES = {
    "JPEG": rb"\xff\xd8",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(....)*?avi[fs]",
    "HEIC": rb"....ftyp(he[iv][cxms]|mif1|msf1)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "EXR": rb"\x76\x2f\x31\x01",
}
# GIF, Photoshop, JPEG 2000, video, PDF, Netpbm and Radiance, which may come under any name.
OTHER_SIGNATURES = rb"GIF8|8BPS|\0\0\0\x0cjP|\xff\x4f\xff\x51|....ftyp|%PDF|P[1-7Ff]\s|#\?R"
SIGNATURE_BYTES = 40
PICTURE_READERS: dict[str, Callable[[bytes], tuple[PhotoFile, int]]] = {
    "JPEG": pictures.read_jpeg,
    "PNG": pictures.read_png,
    "WEBP": pictures.read_webp,
    "BMP": pictures.read_bmp,
}


def format_of(file: BinaryIO) -> str | None:
    start = file.read(SIGNATURE_BYTES)
    file.seek(0)
    return next((name for name, x in SIGNATURES.items() if re.match(x, start, re.DOTALL)), None)


def read_photo(path: Path) -> PhotoFile:
    return _read(path, all_pages=False)[0]


def read_pages(path: Path) -> list[PhotoFile]:
    """Every page of a TIFF stack, or else the one photo."""
    return _read(path, all_pages=True)


def _read(path: Path, *, all_pages: bool) -> list[PhotoFile]:
    with reading(path, "an image") as file:
        kind = format_of(file)
        if path.suffix.lower() in cameras.RAW_SUFFIXES:
            pages = [(cameras.read_raw(file), 1)]
        elif kind == "TIFF":
            pages = _read_tiff(path, file, all_pages)
        else:
            pages = [_read_other(path, file, kind)]
        return [page.turned(orientation) for page, orientation in pages]


def _with_sidecars(page: tuple[PhotoFile, int], path: Path, driver: str) -> tuple[PhotoFile, int]:
    from napari_shadow.io import rasters

    return rasters.with_sidecars(page[0], path, driver), page[1]


def _read_other(path: Path, file: BinaryIO, kind: str | None) -> tuple[PhotoFile, int]:
    if kind in PICTURE_READERS:
        page = PICTURE_READERS[kind](file.read())
        return _with_sidecars(page, path, kind) if sidecars.beside(path) else page
    if kind == "AVIF":
        return pictures.read_avif(file.read())
    if kind == "HEIC":
        return cameras.read_heic(file), 1
    if kind == "JPEG XL":
        from napari_shadow.io import jpeg_xl

        return jpeg_xl.read(file.read())
    if kind == "EXR":
        from napari_shadow.io import exr

        return exr.read(path), 1
    start = file.read(SIGNATURE_BYTES)
    if path.suffix.lower() in SUFFIXES and not re.match(OTHER_SIGNATURES, start, re.DOTALL):
        raise ShadowError("This file is damaged, or is not an image.")
    raise ShadowError(
        f"This file is not an image in a supported format; use {', '.join(SIGNATURES)} or RAW."
    )


def _read_tiff(path: Path, file: BinaryIO, all_pages: bool) -> list[tuple[PhotoFile, int]]:
    import tifffile

    from napari_shadow.io import tiff

    with tifffile.TiffFile(file) as opened:
        all_series = tiff.pictures(opened) if all_pages else [tiff.only_picture(opened)]
        tiff.check_fits_in_memory(all_series)
        page = all_series[0].keyframe
        is_raster = tiff.count_frames(all_series) == 1 and (
            tiff.is_raster(opened) or sidecars.beside(path)
        )
        if is_raster and len(all_series[0].pages) == 1 and page.index == 0:
            from napari_shadow.io import rasters

            described, orientation = tiff.describe(page, file)
            with rasters.open_raster(path, page, described) as raster:
                return [(raster.read((slice(None), slice(None))), orientation)]
        pages = [frame for series in all_series for frame in tiff.read_frames(series, file)]
    # GDAL sees only the first page of a TIFF that has one for each band.
    return [_with_sidecars(pages[0], path, "GTiff")] if is_raster and page.index == 0 else pages


def write_photo(path: Path, photo: PhotoFile) -> None:
    with writing(path) as file:
        write_photo_into(file, path, photo)


def write_photo_into(
    file: BinaryIO, path: Path, photo: PhotoFile, quality: int = pictures.JPEG_QUALITY
) -> list[str]:
    """Write in the format that the suffix of `path` names, if that can hold the pixels.

    Gives the metadata that was left out.
    """
    suffix = path.suffix.lower()
    with naming(path):
        if suffix in TIFF_SUFFIXES:
            rows, columns = (slice(0, side) for side in photo.pixels.shape[:2])
            valid = [] if photo.valid is None else [((rows, columns), photo.valid)]
            lost = write_tiff(file, path.parent, photo, valid=valid or None)
        else:
            data, lost = pictures.encode(suffix, photo, quality)
            file.write(data)
            if not photo.place and any(b.name or b.scale != 1 or b.offset for b in photo.bands):
                lost.append("band names and scales, which only TIFF holds")
    kinds = {kind for kind, _ in photo.png_chunks} if suffix != ".png" else set()
    if b"cICP" in kinds or (
        kinds & {b"gAMA", b"cHRM"} and b"sRGB" not in kinds and not photo.profile
    ):
        lost.append("colour tags that only PNG holds")
    if kinds.intersection(png.TEXT_CHUNKS):
        lost.append("text that only PNG holds")
    return [*lost, *photo.unread]


def write_tiff(
    file: BinaryIO,
    folder: Path,
    photo: PhotoFile,
    tiles: Iterator[np.ndarray] | None = None,
    shape: tuple[int, ...] | None = None,
    valid: Iterable[tuple[Window, np.ndarray]] | None = None,
) -> list[str]:
    """GDAL takes part only if there is something to say that a plain TIFF cannot."""
    from napari_shadow.io import tiff

    says_more = any(band != Band(band.role) for band in photo.bands) or not tiff.holds_roles(
        photo.bands
    )
    if not (says_more or photo.place or photo.tags or valid or photo.no_data is not None):
        return tiff.write(file, photo, tiles, shape)
    from napari_shadow.io import geotiff

    return geotiff.write(file, folder, photo, tiles, shape, valid or ())


def sidecar_files(path: Path, photo: PhotoFile) -> dict[Path, bytes]:
    """What must go beside `path`, since only a TIFF can say where on Earth it lies."""
    if not photo.place or path.suffix.lower() in TIFF_SUFFIXES:
        return {}
    from napari_shadow.io import geotiff

    return geotiff.sidecar_files(path, photo)


def mask_values(file: PhotoFile) -> tuple[np.ndarray, np.ndarray | None]:
    """A mask file's values, 0 where it has no data; and where it has data, if not everywhere.

    Alpha on a map is the edge of the survey, but on a drawing it is the paint, so it stays.
    """
    if not file.place:
        file = replace(file, stated_bands=tuple(Band() for _ in file.bands))
    light = np.atleast_3d(file.pixels)[..., file.light_bands() or [0]]
    limits = [x for x in [file.covered()] if x is not None]
    if file.no_data:  # a GIS calls 0 no-data so as to show the lit ground through the mask
        limits.append((light != file.no_data).any(axis=2))
    if light.dtype.kind == "f":
        limits.append(np.isfinite(light).all(axis=2))
    known = None if all(x.all() for x in limits) else np.logical_and.reduce(limits)
    values = light if known is None else np.where(known[..., None], light, 0)
    return values[..., 0] if values.shape[2] == 1 else values, known


def read_mask(path: Path, shape: tuple[int, int]) -> np.ndarray:
    with naming(path):
        return as_mask(mask_values(read_photo(path))[0], shape)


def mask_pixels(mask: np.ndarray) -> np.ndarray:
    return mask.view(np.uint8) * np.uint8(255)


def fraction_pixels(values: np.ndarray) -> np.ndarray:
    """A probability or a matte in 16 bits."""
    return np.rint(values * 65535).astype(np.uint16)
