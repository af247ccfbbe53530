"""Writing, through GDAL, a raster's place, its bands and its holes."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError  # what rasterio raises for GDAL, and exports nowhere else
from rasterio.enums import ColorInterp

from napari_shadow.core.errors import in_brief
from napari_shadow.core.tiling import Window
from napari_shadow.io import exif, sidecars, tiff
from napari_shadow.io.files import PARTIAL_PREFIX
from napari_shadow.io.photo_file import PhotoFile, Place
from napari_shadow.io.rasters import SETTINGS

CACHE_BYTES = 2**28
COG = {"compress": "DEFLATE", "level": 1, "bigtiff": "IF_SAFER", "num_threads": "ALL_CPUS"}
COPIED_DOMAINS = ("", "IMD")  # asked to copy the others, GDAL 3.10 drops the bands' metadata
KEPT_BY_GDAL = {269, 270, 305, 306, 315, 316, 33432}  # of the descriptive tags


def _set_place(dataset: Any, place: Place) -> None:
    if place.transform:
        dataset.transform = place.transform
    if place.control_points and not place.transform:
        dataset.gcps = list(place.control_points), place.crs or rasterio.CRS()
    elif place.crs:
        dataset.crs = place.crs
    if place.rpcs:
        dataset.update_tags(ns="RPC", **place.rpcs)


def _set_meaning(dataset: Any, photo: PhotoFile) -> None:
    bands = photo.bands
    dataset.scales, dataset.offsets = [b.scale for b in bands], [b.offset for b in bands]
    dataset.descriptions, dataset.units = (
        [b.name or "" for b in bands],
        [b.unit or "" for b in bands],
    )
    for index, tags in enumerate([photo.tags, *(band.tags for band in bands)]):
        for space, items in tags.items():
            dataset.update_tags(index, space or None, **items)


def write(
    file: BinaryIO,
    folder: Path,
    photo: PhotoFile,
    tiles: Iterator[np.ndarray] | None = None,
    shape: tuple[int, ...] | None = None,
    valid: Iterable[tuple[Window, np.ndarray]] = (),
) -> list[str]:
    """As `tiff.write`, with `valid` as its mask. With a place, it is a Cloud-Optimised GeoTIFF.

    GDAL writes only to paths, and a COG only as a copy, so drafts are made in `folder`.
    """
    photo = replace(photo, was_premultiplied=False)
    with (
        TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.absolute()) as scratch,
        # Compressing the draft of the overviews would take two fifths of the time.
        rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, COG_TMP_COMPRESSION="NONE", **SETTINGS),
    ):
        draft, final = Path(scratch, "draft.tif"), Path(scratch, "final.tif")
        with draft.open("w+b") as stream:
            lost = tiff.write(stream, photo, tiles, shape, compress=not photo.place)
        try:
            with rasterio.open(draft, "r+", driver="GTiff") as dataset:
                _set_meaning(dataset, photo)
                _set_place(dataset, photo.place or Place())
                dataset.colorinterp = [ColorInterp[band.role] for band in photo.bands]
                if photo.place:  # a COG has no EXIF directory, so GDAL's own items stand in
                    dataset.update_tags(**dataset.tags(ns="EXIF"))
                if photo.no_data is not None:
                    dataset.nodata = photo.no_data
                for window, values in valid:
                    dataset.write_mask(values, window=tuple((x.start, x.stop) for x in window))
            if photo.place:
                how = "NEAREST" if photo.is_labels else "AVERAGE"
                rasterio.shutil.copy(draft, final, "COG", resampling=how, **COG)
                draft.unlink()
                lost += _lost_in_cog(photo)
        except CPLE_BaseError as error:
            raise OSError(in_brief(error)) from error
        with (final if photo.place else draft).open("rb") as stream:
            shutil.copyfileobj(stream, file)
    return lost


def _lost_in_cog(photo: PhotoFile) -> list[str]:
    has_more = exif.Reader(photo.exif).directory().keys() - KEPT_BY_GDAL - {exif.ORIENTATION}
    return [
        *(["EXIF in a GeoTIFF, except as GDAL's metadata"] if has_more else []),
        *(["IPTC in a GeoTIFF"] if photo.iptc else []),
        *(f"GDAL's metadata domain {name}" for name in photo.tags if name not in COPIED_DOMAINS),
    ]


def sidecar_files(path: Path, photo: PhotoFile) -> dict[Path, bytes]:
    """What says, beside a PNG or a JPEG at `path`, where it lies and what its values mean."""
    assert photo.place
    found = {}
    if transform := photo.place.transform:
        a, b, _, d, e, _ = transform[:6]
        numbers = a, d, b, e, *(transform @ (0.5, 0.5))  # the centre of the first pixel
        found[sidecars.world_file(path)] = "".join(f"{x!r}\n" for x in numbers).encode()
    bands = tuple(photo.bands[index] for index in photo.colour_bands() or (0,))
    with TemporaryDirectory() as scratch:
        stand_in = Path(scratch, "pixel.png")
        with rasterio.open(stand_in, "w", "PNG", 1, 1, len(bands), dtype="uint8") as dataset:
            _set_meaning(dataset, replace(photo, stated_bands=bands))
            _set_place(dataset, photo.place)
        found[sidecars.auxiliary_file(path)] = sidecars.auxiliary_file(stand_in).read_bytes()
    return found
