"""Images that are read a window at a time: large TIFFs, and zarr arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import MAX_PIXELS
from napari_shadow.core.tiling import Window
from napari_shadow.io import sidecars
from napari_shadow.io.bands import Band
from napari_shadow.io.files import decoding, reading
from napari_shadow.io.levels import Levels
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.photos import TIFF_SUFFIXES, format_of

STREAMED_FROM = 32_000_000  # pixels of a tiled or georeferenced TIFF
LARGEST_CHUNK = 64_000_000
LARGEST_CHUNK_BYTES = 2**31
MOST_PIXELS = 50 * 10**9
LONGEST_SIDE = 10**6
MOST_BANDS = 512
MOST_LAST_BANDS = 32  # a longer last axis is the columns
AXIS_NAMES = {"y": "y", "lat": "y", "latitude": "y", "x": "x", "lon": "x", "longitude": "x"}
FRAME_AXES = {"t", "time", "z"}


def is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" and path.is_dir()


def is_mosaic(path: Path, *, always: bool = False) -> bool:
    """Whether to stream it. A camera's large TIFF is read whole, which changes no result."""
    if is_zarr(path) or path.suffix.lower() not in TIFF_SUFFIXES:
        return is_zarr(path)
    import tifffile

    with reading(path, "an image") as file:
        if format_of(file) != "TIFF":
            return False
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            is_map = page.is_tiled or page.is_geotiff or sidecars.beside(path)
            limit = STREAMED_FROM if is_map else MAX_PIXELS
            return always or page.imagelength * page.imagewidth > limit


def is_map(path: Path) -> bool:
    """Whether it is a TIFF that says, or has a file beside it to say, where on Earth it lies."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    import tifffile

    with suppress(ShadowError), reading(path, "an image") as file, tifffile.TiffFile(file) as tiff:
        world_files = sidecars.existing(path, path.stem, [sidecars.world_file(path).suffix])
        return bool(tiff.pages.first.is_geotiff or world_files)
    return False


@dataclass(frozen=True)
class Mosaic:
    path: Path
    shape: tuple[int, int]
    read_within: Callable[[Window], PhotoFile]
    overviews: tuple[int, ...] = ()  # how many times smaller each of its own reduced copies is

    def read(self, window: Window) -> PhotoFile:
        with decoding(self.path, "an image"):
            return self.read_within(window).turned(1)


@contextmanager
def open_mosaic(path: Path) -> Iterator[Mosaic]:
    with ExitStack() as stack:
        with decoding(path, "a TIFF or zarr image"):
            mosaic = _open_zarr(path) if is_zarr(path) else _open_tiff(path, stack)
        yield mosaic


def _check_limits(shape: tuple[int, ...], chunk: tuple[int, ...], dtype: np.dtype) -> None:
    """A file of a few bytes can declare any size. Both shapes start with rows and columns."""
    height, width = shape[:2]
    if height * width > MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        raise ShadowError(
            f"A mosaic of {width} × {height} pixels is over the limit of "
            f"{MOST_PIXELS // 10**9} gigapixels, and {LONGEST_SIDE:,} pixels a side; split it."
        )
    if 0 in shape or dtype.kind not in "buif":
        raise ShadowError("This array is empty, or does not hold numbers.")
    if (bands := math.prod(shape[2:])) > MOST_BANDS:
        raise ShadowError(f"An image of {bands} bands is over the limit of {MOST_BANDS}.")
    if (
        chunk[0] * chunk[1] > LARGEST_CHUNK
        or math.prod(chunk) * dtype.itemsize > LARGEST_CHUNK_BYTES
    ):
        raise ShadowError("This image's pieces are too large to stream; save it with tiles.")


def _open_tiff(path: Path, stack: ExitStack) -> Mosaic:
    import tifffile

    from napari_shadow.io import rasters, tiff

    file = stack.enter_context(path.open("rb"))
    series = tiff.only_picture(stack.enter_context(tifffile.TiffFile(file)))
    page = series.keyframe
    described, orientation = tiff.describe(page, file)
    strip = (1 if page.is_contiguous else page.rowsperstrip), page.imagewidth
    chunk = (page.tilelength, page.tilewidth) if page.is_tiled else strip
    shape = page.imagelength, page.imagewidth
    _check_limits((*shape, page.samplesperpixel), (*chunk, page.samplesperpixel), page.dtype)
    raster = stack.enter_context(rasters.open_raster(path, page, described))
    if len(series.pages) > 1 or page.index or (orientation != 1 and not raster.described.place):
        raise ShadowError("To stream, a TIFF must be one page, stored upright.")
    return Mosaic(path, shape, raster.read, tuple(raster.dataset.overviews(1)))


def _open_zarr(path: Path) -> Mosaic:
    import zarr

    array: Any = zarr.open(path, mode="r")
    attributes: Any = array.attrs.get("ome", array.attrs)
    axes, levels = None, [array]
    if isinstance(array, zarr.Group):  # OME-Zarr, whose first level is the finest
        if "multiscales" not in attributes:
            raise ShadowError("This zarr group is not one OME-Zarr image; give an image inside it.")
        image = attributes["multiscales"][0]
        levels = [array[level["path"]] for level in image["datasets"]]
        array, axes = levels[0], image.get("axes")
    axes = (
        axes
        or getattr(array.metadata, "dimension_names", None)
        or array.attrs.get("_ARRAY_DIMENSIONS")
    )
    order = _rows_and_columns(array.shape, axes or ())
    order += [axis for axis in range(array.ndim) if axis not in order]
    shape, chunk = (tuple(sides[axis] for axis in order) for sides in (array.shape, array.chunks))
    _check_limits(shape, chunk, array.dtype)
    count, channels = math.prod(shape[2:]), attributes.get("omero", {}).get("channels", ())
    bands = tuple(Band(name=channel.get("label")) for channel in channels)
    no_data = array.attrs.get("nodata", array.attrs.get("_FillValue"))
    described = PhotoFile(
        np.empty((0, 0)),
        stated_bands=bands if len(bands) == count else (),
        no_data=no_data if isinstance(no_data, int | float) else None,
    )

    picture = Levels(levels, (order[0], order[1]))

    def read(window: Window) -> PhotoFile:
        pixels = picture.read(window).transpose(order)
        pixels = pixels.reshape(*pixels.shape[:2], count)
        return replace(described, pixels=pixels[..., 0] if count == 1 else pixels)

    return Mosaic(path, (shape[0], shape[1]), read, picture.overviews)


def _rows_and_columns(shape: tuple[int, ...], axes: Any) -> list[int]:
    """By the axes' names if the file gives them, and otherwise by their lengths."""
    stated = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    names = [str(axis["name"]).lower() for axis in stated]
    names = [AXIS_NAMES.get(name, name) for name in names]
    if len(names) == len(shape) and {"y", "x"} <= set(names):
        found = [names.index("y"), names.index("x")]
    else:
        bands_last = len(shape) > 2 and shape[-1] <= MOST_LAST_BANDS
        found = [len(shape) - 2 - bands_last, len(shape) - 1 - bands_last]
    others = [axis for axis, side in enumerate(shape) if axis not in found and side > 1]
    has_frames = any(
        names[axis] in FRAME_AXES or stated[axis].get("type") in ("time", "space")
        for axis in others
        if axis < len(names)
    )
    if len(shape) < 2 or len(others) > 1 or has_frames:
        raise ShadowError("This is a stack, not one image; save each frame as its own array.")
    return found
