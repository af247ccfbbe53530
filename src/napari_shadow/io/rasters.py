"""Reading, through GDAL, any window of a raster with its place, its bands and its holes."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioIOError

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.tiling import Window
from napari_shadow.io import photo_file, sidecars
from napari_shadow.io.bands import Band, Tags
from napari_shadow.io.photo_file import PhotoFile, Place

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

# Sidecars are looked for by name, so GDAL finds only those that we have checked.
SETTINGS = {"GDAL_DISABLE_READDIR_ON_OPEN": "TRUE", "GDAL_TIFF_INTERNAL_MASK": "YES"}
# These are about the storage, or are kept in another way.
OWN_NAMESPACES = {
    "IMAGE_STRUCTURE",
    "DERIVED_SUBDATASETS",
    "SUBDATASETS",
    "RPC",
    "COLOR_PROFILE",
    "EXIF",
}
OWN_TAGS = ("TIFFTAG_", "STATISTICS_")


@contextmanager
def open_dataset(path: Path, driver: str = "GTiff") -> Iterator[Any]:
    """With that one driver. GDAL would open a mask or overviews with any, even over a network."""
    for sidecar in sidecars.existing(path, path.name, [sidecars.MASK, sidecars.OVERVIEWS]):
        try:
            with open_dataset(sidecar):
                pass
        except RasterioIOError as error:
            raise ShadowError(f"{sidecar.name}, beside it, is not a TIFF; move it away.") from error
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(**SETTINGS))
        dataset = stack.enter_context(rasterio.open(path.absolute(), driver=driver))
        if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            raise ShadowError("Its metadata names another file as OVERVIEW_FILE; remove that item.")
        yield dataset


def _place(dataset: Any, path: Path) -> Place | None:
    points, their_crs = dataset.gcps
    transform = None if dataset.transform.is_identity else dataset.transform
    crs, rpcs = dataset.crs or their_crs, dataset.tags(ns="RPC")
    if transform and not crs:  # ArcGIS puts a world file's coordinate system here
        for file in sidecars.existing(path, path.stem, [".prj"]):
            with suppress(CRSError, OSError):
                crs = rasterio.CRS.from_wkt(file.read_text("utf-8", "replace"))
    return (
        Place(crs, transform, tuple(points), rpcs) if transform or points or rpcs or crs else None
    )


def _tags(dataset: Any, band: int = 0) -> Tags:
    found = {
        space: {
            k: v for k, v in dataset.tags(band, space or None).items() if not k.startswith(OWN_TAGS)
        }
        for space in ("", *dataset.tag_namespaces(band))
        if space not in OWN_NAMESPACES and not space.startswith("xml:")
    }
    return {space: tags for space, tags in found.items() if tags}


def _bands(dataset: Any) -> tuple[Band, ...]:
    roles = [role.name for role in dataset.colorinterp]
    facts = roles, dataset.descriptions, dataset.scales, dataset.offsets, dataset.units
    return tuple(map(Band, *facts, (_tags(dataset, band) for band in dataset.indexes), strict=True))


def _shared_no_data(dataset: Any) -> float | None:
    """One value is all that a GeoTIFF can hold, so values that differ become its mask."""
    is_shared = len(set(map(str, dataset.nodatavals))) == 1
    return dataset.nodata if is_shared and dataset.colorinterp[0].name != "palette" else None


def _valid(
    dataset: Any, window: Any = None, shape: tuple[int, int] | None = None
) -> np.ndarray | None:
    """All that GDAL knows to be missing, apart from what alpha and a shared value say."""
    told = [[MaskFlags.all_valid], *([[MaskFlags.nodata]] * (_shared_no_data(dataset) is not None))]
    flags = dict(zip(dataset.indexes, dataset.mask_flag_enums, strict=True))
    masked = [band for band, f in flags.items() if f not in told and MaskFlags.alpha not in f]
    if not masked:
        return None
    masked = masked[:1] if MaskFlags.per_dataset in flags[masked[0]] else masked
    return dataset.read_masks(masked, window=window, out_shape=shape and (len(masked), *shape)).all(
        axis=0
    )


def with_sidecars(file: PhotoFile, path: Path, driver: str) -> PhotoFile:
    """For a photo that another library has decoded."""
    with open_dataset(path, driver) as dataset:
        file = replace(file, place=_place(dataset, path), valid=_valid(dataset))
        if dataset.count != len(file.bands):
            return file
        no_data = _shared_no_data(dataset)
        bands = (
            replace(b, role=own.role) for b, own in zip(_bands(dataset), file.bands, strict=True)
        )
        return replace(
            file, stated_bands=tuple(bands), no_data=file.no_data if no_data is None else no_data
        )


@dataclass(frozen=True)
class Raster:
    dataset: Any
    described: PhotoFile
    page: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.dataset.shape

    def read(self, window: Window) -> PhotoFile:
        """Slices with a step are served from the overviews, if there are any."""
        dataset, file = self.dataset, self.described
        rows, columns = (range(side)[part] for part, side in zip(window, self.shape, strict=True))
        area = (rows.start, rows.stop), (columns.start, columns.stop)
        pixels = np.empty((len(rows), len(columns), dataset.count), dataset.dtypes[0])
        dataset.read(window=area, out=np.moveaxis(pixels, 2, 0))
        if file.bands[0].role == "palette":
            table = np.array([colour[:3] for colour in dataset.colormap(1).values()], np.uint8)
            table = table[:, :1] if (table == table[:, :1]).all() else table
            pixels = np.dstack([table.astype(pixels.dtype)[pixels[..., 0]], pixels[..., 1:]])
            file = replace(file, stated_bands=())
        elif pixels.itemsize == 1:
            pixels = photo_file.at_full_range(pixels, self.page.bitspersample)
        masked = _valid(dataset, area, (len(rows), len(columns)))
        valid = valid_in_all(masked, self._stored(rows, columns))
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
        return photo_file.straightened(replace(file, pixels=pixels, valid=valid))

    def _stored(self, rows: range, columns: range) -> np.ndarray | None:
        """A sparse file leaves out its empty tiles, which GDAL would read as black."""
        page = self.page
        if self.described.no_data is not None or 0 not in page.databytecounts:
            return None
        height, width = (
            (page.tilelength, page.tilewidth)
            if page.is_tiled
            else (page.rowsperstrip, page.imagewidth)
        )
        grid = -(-self.shape[0] // height), -(-self.shape[1] // width)
        is_stored = np.reshape(page.databytecounts, (-1, *grid)).max(axis=0) > 0
        return is_stored[np.ix_(np.array(rows) // height, np.array(columns) // width)]


@contextmanager
def open_raster(path: Path, page: Any, described: PhotoFile) -> Iterator[Raster]:
    """`page` is tifffile's first page of it, and `described` holds that page's photo tags."""
    with open_dataset(path) as dataset:
        described = replace(
            described,
            place=_place(dataset, path),
            tags=_tags(dataset),
            stated_bands=_bands(dataset),
            no_data=_shared_no_data(dataset),
        )
        if {"cyan", "hue", "Cb"} & {band.role for band in described.bands}:
            raise ShadowError("This TIFF's colours are not RGB or grey; save it as one of those.")
        yield Raster(dataset, described, page)
