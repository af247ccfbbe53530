"""Images that are read a window at a time: large TIFFs, and zarr arrays."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import MAX_PIXELS
from napari_shadow.core.upsampling import Window
from napari_shadow.io.files import decoding, reading
from napari_shadow.io.photo_file import ORIENTATION, PhotoFile
from napari_shadow.io.photos import TIFF_SUFFIXES

STREAMED_FROM = 32_000_000  # pixels of a tiled or georeferenced TIFF
LARGEST_CHUNK = 64_000_000
MOST_BANDS = 32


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


@contextmanager
def open_mosaic(path: Path) -> Iterator[Mosaic]:
    import tifffile
    import zarr

    with ExitStack() as stack:
        with decoding(path, "a TIFF or zarr image"):
            page, array = None, None
            if is_zarr(path):
                array = zarr.open(path, mode="r")
                if isinstance(array, zarr.Group):  # OME-Zarr, whose first level is the finest
                    attributes: Any = array.attrs.get("ome", array.attrs)
                    array = array[attributes["multiscales"][0]["datasets"][0]["path"]]
            else:
                series = stack.enter_context(tifffile.TiffFile(path)).series[0]
                page = series.keyframe
                array = zarr.open(stack.enter_context(series.aszarr(level=0)), mode="r")
            mosaic = _checked(path, array, page)
        yield mosaic


def _checked(path: Path, array: Any, page: Any) -> Mosaic:
    bands_last = array.ndim > 2 and array.shape[-1] <= MOST_BANDS
    axes = (array.ndim - 2 - bands_last, array.ndim - 1 - bands_last)
    others = [side for axis, side in enumerate(array.shape) if axis not in axes and side > 1]
    if array.ndim < 2 or len(others) > 1:
        raise ShadowError("This is a stack, not one image; open it in the window.")
    if page and page.tags.valueof(ORIENTATION, 1) != 1:
        raise ShadowError("A TIFF that is stored turned cannot stream; save it upright.")
    if array.chunks[axes[0]] * array.chunks[axes[1]] > LARGEST_CHUNK:
        raise ShadowError("This image is stored in pieces too large to stream; save it with tiles.")
    return Mosaic(path, array, axes, page)
