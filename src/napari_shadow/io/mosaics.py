"""Images that are read a window at a time: large TIFFs, and zarr arrays."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import MAX_PIXELS
from napari_shadow.core.tiling import Window
from napari_shadow.io.files import decoding, reading
from napari_shadow.io.photo_file import ORIENTATION, PhotoFile
from napari_shadow.io.photos import TIFF_SUFFIXES

STREAMED_FROM = 32_000_000  # pixels of a tiled or georeferenced TIFF
LARGEST_CHUNK = 64_000_000
LARGEST_CHUNK_BYTES = 2**31
MOST_PIXELS = 50 * 10**9
LONGEST_SIDE = 10**6
MOST_BANDS = 512
MOST_LAST_BANDS = 32  # a longer last axis is the columns


def is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" and path.is_dir()


def is_mosaic(path: Path, *, always: bool = False) -> bool:
    """Whether to stream it. A camera's large TIFF is one photo, and is read whole."""
    if is_zarr(path) or path.suffix.lower() not in TIFF_SUFFIXES:
        return is_zarr(path)
    import tifffile

    with reading(path, "an image") as file:
        if file.read(2) not in (b"II", b"MM"):
            return False
        file.seek(0)
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            limit = STREAMED_FROM if page.is_tiled or page.is_geotiff else MAX_PIXELS
            return always or page.imagelength * page.imagewidth > limit


@dataclass(frozen=True)
class Mosaic:
    path: Path
    array: Any
    axes: tuple[int, int]  # of the rows and the columns
    page: Any = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[self.axes[0]], self.array.shape[self.axes[1]]

    def read(self, window: Window) -> PhotoFile:
        """Beyond the lower and right edges, the last pixels repeat."""
        from napari_shadow.io import tiff

        index = [slice(None)] * self.array.ndim
        index[self.axes[0]], index[self.axes[1]] = window
        with decoding(self.path, "an image"):
            pixels = np.moveaxis(self.array[tuple(index)], self.axes, (0, 1))
            pixels = pixels.reshape(*pixels.shape[:2], -1)
            pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
            found = (
                tiff.describe(self.page, tiff.to_rgb(pixels, self.page))
                if self.page
                else PhotoFile(pixels)
            )
        missing = [
            (0, w.stop - w.start - side) for w, side in zip(window, pixels.shape, strict=False)
        ]
        if any(after for _, after in missing):
            padded = np.pad(found.pixels, [*missing, (0, 0)][: found.pixels.ndim], "edge")
            found = replace(found, pixels=padded)
        return found


class _Segments:
    """A TIFF page as an H x W x C array that decodes only the tiles or strips asked for.

    tifffile's zarr store would do this, but zarr 3.5 asks it for partial reads that it lacks.
    """

    def __init__(self, page: Any) -> None:
        self.page, self.ndim, self.dtype = page, 3, page.dtype
        self.shape = page.imagelength, page.imagewidth, page.samplesperpixel
        strip = page.rowsperstrip, page.imagewidth
        self.chunks = (page.tilelength, page.tilewidth) if page.is_tiled else strip

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        page, file = self.page, self.page.parent.filehandle
        (top, bottom, _), (left, right, _) = (index[a].indices(self.shape[a]) for a in (0, 1))
        result = np.full((bottom - top, right - left, self.shape[2]), page.nodata, page.dtype)
        rows, columns = self.chunks
        down, across = -(-self.shape[0] // rows), -(-self.shape[1] // columns)
        wanted = (
            range(top // rows, -(-bottom // rows)),
            range(left // columns, -(-right // columns)),
        )
        for plane, row, column in product(range(page.shaped[0]), *wanted):
            number = (plane * down + row) * across + column
            if not page.databytecounts[number]:
                continue  # a sparse file leaves out its empty tiles
            file.seek(page.dataoffsets[number])
            data = file.read(page.databytecounts[number])
            segment = page.decode(data, number, jpegtables=page.jpegtables)[0][0]
            y, x = row * rows - top, column * columns - left
            part = segment[max(-y, 0) : len(result) - y, max(-x, 0) : result.shape[1] - x]
            height, width, bands = part.shape
            y, x = max(y, 0), max(x, 0)
            result[y : y + height, x : x + width, plane : plane + bands] = part
        return result


@contextmanager
def open_mosaic(path: Path) -> Iterator[Mosaic]:
    with ExitStack() as stack:
        with decoding(path, "a TIFF or zarr image"):
            mosaic = _open_zarr(path) if is_zarr(path) else _open_tiff(path, stack)
            _check_limits(mosaic)
        yield mosaic


def _check_limits(mosaic: Mosaic) -> None:
    """A file of a few bytes can declare any size."""
    (height, width), array = mosaic.shape, mosaic.array
    if height * width > MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        raise ShadowError(
            f"A mosaic of {width} × {height} pixels is over the limit of "
            f"{MOST_PIXELS // 10**9} gigapixels, and {LONGEST_SIDE:,} pixels a side; split it."
        )
    if 0 in array.shape or array.dtype.kind not in "buif":
        raise ShadowError("This array is empty, or does not hold numbers.")
    if (bands := math.prod(array.shape) // (height * width)) > MOST_BANDS:
        raise ShadowError(f"An image of {bands} bands is over the limit of {MOST_BANDS}.")
    chunks = getattr(array, "chunks", None)
    if chunks and (
        chunks[mosaic.axes[0]] * chunks[mosaic.axes[1]] > LARGEST_CHUNK
        or math.prod(chunks) * array.dtype.itemsize > LARGEST_CHUNK_BYTES
    ):
        raise ShadowError("This image's pieces are too large to stream; save it with tiles.")


def _open_tiff(path: Path, stack: ExitStack) -> Mosaic:
    import tifffile

    series = stack.enter_context(tifffile.TiffFile(path)).series[0]
    page: Any = series.keyframe
    if len(series.pages) > 1 or page.tags.valueof(ORIENTATION, 1) != 1:
        raise ShadowError("To stream, a TIFF must be one page, stored upright.")
    if page.is_memmappable:
        return Mosaic(
            path,
            tifffile.memmap(path, mode="r"),
            (page.axes.index("Y"), page.axes.index("X")),
            page,
        )
    return Mosaic(path, _Segments(page), (0, 1), page)


def _open_zarr(path: Path) -> Mosaic:
    import zarr

    array: Any = zarr.open(path, mode="r")
    if isinstance(array, zarr.Group):  # OME-Zarr, whose first level is the finest
        attributes: Any = array.attrs.get("ome", array.attrs)
        array = array[attributes["multiscales"][0]["datasets"][0]["path"]]
    bands_last = array.ndim > 2 and array.shape[-1] <= MOST_LAST_BANDS
    axes = (array.ndim - 2 - bands_last, array.ndim - 1 - bands_last)
    others = [side for axis, side in enumerate(array.shape) if axis not in axes and side > 1]
    if array.ndim < 2 or len(others) > 1:
        raise ShadowError("This is a stack, not one image; open it in the window.")
    return Mosaic(path, array, axes)
