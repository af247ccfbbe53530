"""Arrays, photo files and mosaics as one kind of thing, of which any window can be read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import Window, check_shape, check_size
from napari_shadow.core.windows import reduced, scaled, shared, size_of, whole_of
from napari_shadow.io.bands import Band
from napari_shadow.io.mosaics import is_mosaic, open_mosaic
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.photos import mask_values, read_photo


@dataclass(frozen=True)
class Source:
    """That of a streamed file holds only its path, so that it can travel to a worker."""

    shape: tuple[int, int]
    # Slices with a step pick pixels as quickly as the storage allows, which may be from overviews.
    read: Callable[[Window], PhotoFile]
    corner: PhotoFile  # its first pixel, with all that the file says
    bands: tuple[int, ...] | None = None  # R, G and B, in place of the file's word

    def __post_init__(self) -> None:
        self.corner.photo(self.bands)  # refuses at once what cannot be a photo

    def reduced(self, factor: int) -> "Source":
        """A quick, smaller stand-in to show. What it holds depends on how the file is stored."""
        shape = size_of(reduced(whole_of(self.shape), factor))
        return replace(self, shape=shape, read=partial(_read_reduced, self, factor))


def _read_reduced(source: Source, factor: int, window: Window) -> PhotoFile:
    rows, columns = shared(scaled(window, factor), whole_of(source.shape))
    step = factor * (window[0].step or 1)
    return source.read(np.s_[rows.start : rows.stop : step, columns.start : columns.stop : step])


def _read_streamed(path: Path, window: Window) -> PhotoFile:
    with open_mosaic(path) as mosaic:
        return mosaic.read(window)


def file_source(file: PhotoFile, bands: tuple[int, ...] | None = None) -> Source:
    shape = file.pixels.shape[0], file.pixels.shape[1]
    return Source(shape, file.cut, file.cut(np.s_[:1, :1]), bands)


def array_source(
    image: Any, encoding: str | None = None, bands: tuple[int, ...] | None = None
) -> Source:
    """With `bands`, a fourth channel is one more band and not alpha."""
    check_shape(shape := np.shape(image))
    check_size(*shape[:2])
    stated = (Band(),) * (shape[2] if len(shape) > 2 else 1) if bands else ()
    return file_source(PhotoFile(np.asarray(image), stated_bands=stated, encoding=encoding), bands)


def open_source(path: Path, bands: tuple[int, ...] | None = None, *, stream: bool) -> Source:
    if not stream:
        return file_source(read_photo(path), bands)
    with open_mosaic(path) as mosaic:
        corner = mosaic.read(np.s_[0:1, 0:1])
    return Source(mosaic.shape, partial(_read_streamed, path), corner, bands)


@dataclass(frozen=True)
class GivenMask:
    """The user's own mask, window by window, and its matte if it is soft."""

    read: Callable[[Window], np.ndarray]
    read_matte: Callable[[Window], np.ndarray] | None = None


def array_mask(values: Any, shape: tuple[int, int]) -> GivenMask:
    mask, matte = as_mask(values, shape), as_matte(values, shape)
    return GivenMask(mask.__getitem__, None if matte is None else matte.__getitem__)


def _read_streamed_mask(path: Path, window: Window) -> np.ndarray:
    return as_mask(mask_values(_read_streamed(path, window))[0], size_of(window))


def open_mask(path: Path, shape: tuple[int, int], *, stream: bool) -> GivenMask:
    """A streamed mask is taken as hard."""
    if not stream:
        return array_mask(mask_values(read_photo(path))[0], shape)
    if not is_mosaic(path, always=True):
        raise ShadowError(f"A mosaic's mask must be TIFF or zarr, which {path} is not.")
    with open_mosaic(path) as mosaic:
        if mosaic.shape != shape:
            raise ShadowError("The mask is not the same size as the mosaic.")
    return GivenMask(partial(_read_streamed_mask, path))
