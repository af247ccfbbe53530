"""A mosaic's file as the levels of a multiscale layer, which read only the tiles on screen."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from napari_shadow.core.photo import MAX_PIXELS, Photo, Statistics, Window, check_size, sampling
from napari_shadow.core.windows import enclosing, reduced, scaled, shared, size_of, whole_of, within
from napari_shadow.engine.stores import Arrays, MemoryStore
from napari_shadow.io.sources import Source

TILE = 512
KEPT_BYTES = 96_000_000
CHANNELS = 4


def as_shown(photo: Photo, colours: np.ndarray, limits: Any = None) -> np.ndarray:
    """8-bit RGBA of the photo's own or relit colours, by its tone or between two `limits`."""
    low, high = limits or (photo.tone.black, photo.white)
    if colours.dtype != np.uint8 or (low, high) != (0, 255):
        unit = (colours - np.float32(low)) / (high - low) if limits else photo.decode(colours)
        colours = np.nan_to_num(unit).clip(0, 1) * 255 + 0.5
    shown = np.empty((*photo.shape, CHANNELS), np.uint8)
    shown[..., :3] = colours
    shown[..., 3] = 255 if photo.valid is None else photo.valid * np.uint8(255)
    return shown


@dataclass(frozen=True, eq=False)
class Level:
    """An array of the colours as they are shown. All that is computed comes from `mosaic`."""

    mosaic: Source
    statistics: Statistics
    store: MemoryStore
    step: int = 1
    dtype = np.dtype(np.uint8)
    ndim = 3
    chunks = TILE, TILE, CHANNELS  # napari then asks for whole tiles, and less often

    @property
    def shape(self) -> tuple[int, int, int]:
        return *size_of(reduced(whole_of(self.mosaic.shape), self.step)), CHANNELS

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __deepcopy__(self, _: Any) -> Level:
        return self

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if any(part is Ellipsis for part in key):
            return np.asarray(self)[key]
        spans, picks = [], []
        for part, side in zip((*key, slice(None)), self.shape[:2], strict=False):
            places = np.arange(side)[part]
            first, last = (int(places.min()), int(places.max())) if places.size else (0, -1)
            spans.append(slice(first, last + 1))
            picks.append(
                slice(None, None, part.step) if isinstance(part, slice) else places - first
            )
        return self._read((spans[0], spans[1]))[(*picks, *key[2:])]

    def _read(self, window: Window) -> np.ndarray:
        check_size(*size_of(window))
        pixels = np.empty((*size_of(window), CHANNELS), np.uint8)
        tiles = {
            f"{self.step}-{row}-{column}": scaled(np.s_[row : row + 1, column : column + 1], TILE)
            for row, column in product(*(range(x.start, x.stop) for x in reduced(window, TILE)))
        }
        missing = [tile for key, tile in tiles.items() if key not in self.store]
        # In one read, since each opens the file, and one in strips is decoded from side to side.
        fresh = shared(enclosing(missing or [window]), whole_of(self.shape))
        values = self._shown(fresh) if missing else pixels

        def cut(tile: Window) -> Arrays:
            is_read = missing and shared(tile, fresh) == tile
            return {"shown": values[within(tile, fresh)].copy() if is_read else self._shown(tile)}

        for key, whole in tiles.items():
            tile = shared(whole, whole_of(self.shape))
            both, found = shared(tile, window), self.store.fetch(key, partial(cut, tile))
            pixels[within(both, window)] = found["shown"][within(both, tile)]
        return pixels

    def _shown(self, window: Window) -> np.ndarray:
        source = self.mosaic.reduced(self.step)
        measured = self.statistics.within(window, source.shape)
        photo = source.read(window).photo(source.bands, measured)
        return as_shown(photo, photo.pixels)


def levels_of(mosaic: Source) -> list[Level]:
    statistics = mosaic.read(sampling(mosaic.shape)).photo(mosaic.bands).statistics
    levels = [Level(mosaic, statistics, MemoryStore(KEPT_BYTES))]
    while len(levels) < 2 or max(levels[-1].shape) > TILE:
        levels.append(replace(levels[-1], step=2 * levels[-1].step))
    return levels


def mosaic_of(layer: Any) -> Source | None:
    """The file behind a layer, if it is one that is read as it is shown."""
    is_lazy = layer.multiscale and isinstance(layer.data[0], Level)
    return layer.data[0].mosaic if is_lazy else None


def is_streamed(photo: Any) -> bool:
    """Whether it is never in memory whole. Its result can then only be a TIFF."""
    return bool(mosaic_of(photo)) or math.prod(photo.data.shape[:2]) > MAX_PIXELS
