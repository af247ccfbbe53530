"""Arrays, photo files and mosaics as one kind of thing, of which any window can be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import Window, check_shape, check_size
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.windows import reduced, scaled, shared, size_of, whole_of
from napari_shadow.io.bands import Band
from napari_shadow.io.levels import Levels
from napari_shadow.io.mosaics import is_mosaic, open_mosaic
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.photos import mask_values, read_photo

QUICKLY_READ = 20_000_000  # pixels
OVERVIEW_BYTES = 2**27
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Source:
    """That of a streamed file holds only its path, so that it can travel to a worker."""

    shape: tuple[int, int]
    # Slices with a step pick pixels as quickly as the storage allows, which may be from overviews.
    read: Callable[[Window], PhotoFile]
    corner: PhotoFile  # its first pixel, with all that the file says
    bands: tuple[int, ...] | None = None  # R, G and B, in place of the file's word
    overviews: tuple[int, ...] = ()  # how many times smaller each of its reduced copies is

    def __post_init__(self) -> None:
        self.corner.photo(self.bands)  # refuses at once what cannot be a photo

    def reduced(self, factor: int) -> Source:
        """A quick, smaller stand-in to show. What it holds depends on how the file is stored."""
        shape = size_of(reduced(whole_of(self.shape), factor))
        return replace(self, shape=shape, read=partial(_read_reduced, self, factor), overviews=())


def _read_reduced(source: Source, factor: int, window: Window) -> PhotoFile:
    rows, columns = shared(scaled(window, factor), whole_of(source.shape))
    step = factor * (window[0].step or 1)
    return source.read(np.s_[rows.start : rows.stop : step, columns.start : columns.stop : step])


def with_overview(source: Source) -> Work[Source]:
    """If it has no small copy of its own, it is read through once, for one to keep in memory."""
    pixels, factor = source.shape[0] * source.shape[1], 2
    if pixels <= QUICKLY_READ * max(source.overviews, default=1) ** 2:
        return source
    while pixels * (source.corner.pixels.nbytes + 1) > OVERVIEW_BYTES * factor**2:
        factor *= 2
    small, first = source.reduced(factor), source.corner.pixels
    values, valid = np.empty((*small.shape, *first.shape[2:]), first.dtype), None
    rows = max(1, ROWS_AT_ONCE // factor)  # of its whole width, since it may be stored in strips
    for top in range(0, small.shape[0], rows):
        yield Progress("Making an overview", top / small.shape[0])
        band = shared((slice(top, top + rows), slice(0, small.shape[1])), whole_of(small.shape))
        file = small.read(band)
        values[band] = file.pixels
        if file.valid is not None:
            valid = np.ones(small.shape, bool) if valid is None else valid
            valid[band] = file.valid
    overview = replace(source.corner, pixels=values, valid=valid)

    def read(window: Window) -> PhotoFile:
        if (window[0].step or 1) < factor:
            return source.read(window)
        rows, columns = (np.arange(x.start, x.stop, x.step) // factor for x in window)
        return overview.cut(np.ix_(rows, columns))  # type: ignore[arg-type]

    return replace(source, read=read, overviews=(*source.overviews, factor))


def _read_streamed(path: Path, window: Window) -> PhotoFile:
    with open_mosaic(path) as mosaic:
        return mosaic.read(window)


def file_source(file: PhotoFile, bands: tuple[int, ...] | None = None) -> Source:
    shape = file.pixels.shape[0], file.pixels.shape[1]
    return Source(shape, file.cut, file.cut(np.s_[:1, :1]), bands)


def array_source(
    image: Any,
    encoding: str | None = None,
    bands: tuple[int, ...] | None = None,
    black: float = 0.0,
) -> Source:
    """With `bands`, a fourth channel is one more band and not alpha."""
    check_shape(shape := np.shape(image))
    check_size(*shape[:2])
    stated = (Band(),) * (shape[2] if len(shape) > 2 else 1) if bands else ()
    file = PhotoFile(np.asarray(image), stated_bands=stated, encoding=encoding, black=black)
    return file_source(file, bands)


def lazy_source(
    arrays: Sequence[Any],
    bands: tuple[int, ...] | None = None,
    alpha: int | None = None,
    encoding: str | None = None,
    black: float = 0.0,
) -> Source:
    """As `array_source`, for an array of any size and its reduced copies. None is read whole."""
    picture, shape = Levels(arrays, (0, 1)), arrays[0].shape
    stated = tuple(Band("alpha") if n == alpha else Band() for n in range(shape[2] if bands else 0))

    def read(window: Window) -> PhotoFile:
        return PhotoFile(picture.read(window), stated_bands=stated, encoding=encoding, black=black)

    return Source((shape[0], shape[1]), read, read(np.s_[0:1, 0:1]), bands, picture.overviews)


def open_source(path: Path, bands: tuple[int, ...] | None = None, *, stream: bool) -> Source:
    if not stream:
        return file_source(read_photo(path), bands)
    with open_mosaic(path) as mosaic:
        corner = mosaic.read(np.s_[0:1, 0:1])
    return Source(mosaic.shape, partial(_read_streamed, path), corner, bands, mosaic.overviews)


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
