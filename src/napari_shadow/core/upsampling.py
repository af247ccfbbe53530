"""Carrying results from the working size to the photo's own, with edges that follow the photo."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.photo import Photo

TILE = 384  # small enough to stay in cache, and for most tiles to hold no shadow's edge
BLACK_LEVEL = 0.04

Window = tuple[slice, slice]


def brightness(srgb: np.ndarray) -> np.ndarray:
    """The guide image. In logarithms a shadow's edge is one step, on any material."""
    grey = srgb[..., 0] if srgb.shape[2] == 1 else colour.luma(srgb)
    return np.log(np.clip(grey, 0, 1) + np.float32(BLACK_LEVEL))


def box(values: np.ndarray, radius: int) -> np.ndarray:
    return cv2.blur(values, (2 * radius + 1,) * 2)


def tiles(shape: tuple[int, int]) -> Iterator[Window]:
    for top in range(0, shape[0], TILE):
        for left in range(0, shape[1], TILE):
            yield slice(top, min(top + TILE, shape[0])), slice(left, min(left + TILE, shape[1]))


def feather(shape: tuple[int, ...], width: int) -> np.ndarray:
    """Weights for blending overlapping tiles, which rise over `width` pixels from each edge."""
    ramps = (np.arange(1, side + 1, dtype=np.float32) for side in shape)
    return np.outer(*(np.minimum(ramp, ramp[::-1]).clip(0, width) for ramp in ramps))


def enlarge(
    small: np.ndarray, shape: tuple[int, int], window: Window, *, nearest: bool = False
) -> np.ndarray:
    """One window of `small` as it would be after resizing to `shape`."""
    if small.shape[:2] == shape:
        return small[window]
    rows, columns = window
    y, x = small.shape[0] / shape[0], small.shape[1] / shape[1]
    inverse = [[x, 0, (columns.start + 0.5) * x - 0.5], [0, y, (rows.start + 0.5) * y - 0.5]]
    return cv2.warpAffine(
        small,
        np.array(inverse),
        (columns.stop - columns.start, rows.stop - rows.start),
        flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR),
        borderMode=cv2.BORDER_REPLICATE,
    )


@dataclass(frozen=True)
class GuidedField:
    """A quantity in 0..1, locally linear in brightness as in He, Sun and Tang's guided filter."""

    slope: np.ndarray
    offset: np.ndarray

    def at(self, guide: np.ndarray) -> np.ndarray:
        return np.clip(self.slope * guide + self.offset, 0, 1)

    def on_window(self, photo: Photo, window: Window) -> np.ndarray:
        slope, offset = (enlarge(a, photo.shape, window) for a in (self.slope, self.offset))
        if not slope.any():
            return np.clip(offset, 0, 1)
        return GuidedField(slope, offset).at(brightness(photo.decode(photo.pixels[window])))

    def on_photo(self, photo: Photo) -> np.ndarray:
        result = np.empty(photo.shape, np.float32)
        for window in tiles(photo.shape):
            result[window] = self.on_window(photo, window)
        return result


def _slope(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> np.ndarray:
    guide_mean = box(guide, radius)
    covariance = box(guide * values, radius) - guide_mean * box(values, radius)
    slope = covariance / (box(guide * guide, radius) - guide_mean**2 + noise**2)
    # More shadow is never brighter; and an exact 0 spares flat tiles all further work.
    return np.where(slope < -1e-3, slope, np.float32(0))


def snap_to_edges(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> GuidedField:
    """The guided filter: moves the steps of `values` to the nearby edges of `guide`."""
    slope = _slope(values, guide, radius, noise)
    offset = box(values, radius) - slope * box(guide, radius)
    return GuidedField(box(slope, radius), box(offset, radius))


def add_detail(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> GuidedField:
    """Keeps `values` as they are at their own size, and sharpens them by the guide beyond it."""
    slope = _slope(values, guide, radius, noise) * (values > 0)
    return GuidedField(slope, values - slope * guide)
