"""Sums over each plot. They are made window by window, in any order, and add up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_shadow.core.tiling import Window
from napari_shadow.core.windows import whole_of, within
from napari_shadow.measuring.coverage import Outline
from napari_shadow.measuring.ground import Ground
from napari_shadow.measuring.quantities import Quantities

STRIP_PIXELS = 40_000  # its planes stay in the processor's cache


@dataclass(frozen=True)
class Piece:
    """One window of a picture, with its shade."""

    window: Window
    pixels: np.ndarray  # H x W x C, as stored
    valid: np.ndarray | None
    mask: np.ndarray
    probability: np.ndarray | None = None


@dataclass(frozen=True)
class Sums:
    """Each has a row for each plot. Areas are in pixels of `Ground.pixel_area`."""

    pixels: np.ndarray  # how many valid ones the plot covers, whatever their areas
    area: np.ndarray
    shaded: np.ndarray
    expected: np.ndarray  # the area weighted by the probability of shade
    totals: np.ndarray  # plots x quantities x 2: over all of it, and over its sunlit part
    weights: np.ndarray  # the areas over which those are defined

    def __add__(self, other: Sums) -> Sums:
        return Sums(*(vars(self)[name] + values for name, values in vars(other).items()))


@dataclass(frozen=True)
class Survey:
    """What is to be summed over one picture."""

    shape: tuple[int, int]
    outlines: list[Outline]
    ground: Ground
    quantities: Quantities

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.reshape([outline.bounds for outline in self.outlines], (-1, 4))

    def nothing(self) -> Sums:
        plots, count = len(self.outlines), len(self.quantities.names)
        return Sums(*np.zeros((4, plots)), *np.zeros((2, plots, count, 2)))

    def sums(self, piece: Piece) -> Sums:
        sums = self.nothing()
        for plot, strip in self._strips(piece.window):
            self._add(sums, plot, strip, piece)
        return sums

    def touches(self, window: Window) -> bool:
        return any(self._strips(window))

    def is_inside(self, plot: int) -> bool:
        """Whether any of the plot lies within the picture's frame."""
        strips = self._strips(whole_of(self.shape), plot)
        return any(self.outlines[plot].coverage(strip).any() for _, strip in strips)

    def _strips(self, window: Window, only: int | None = None) -> Iterator[tuple[int, Window]]:
        rows, columns = window
        first, bounds = only or 0, self._bounds if only is None else self._bounds[only : only + 1]
        starts = np.maximum(bounds[:, :2], (rows.start, columns.start))
        stops = np.minimum(bounds[:, 2:], (rows.stop, columns.stop))
        for plot in np.flatnonzero((starts < stops).all(axis=1)).tolist():
            top, left, bottom, right = map(int, (*starts[plot], *stops[plot]))
            height = max(1, STRIP_PIXELS // (right - left))
            for row in range(top, bottom, height):
                yield first + plot, (slice(row, min(row + height, bottom)), slice(left, right))

    def _add(self, sums: Sums, plot: int, strip: Window, piece: Piece) -> None:
        part = within(strip, piece.window)
        inside = self.outlines[plot].coverage(strip)
        if piece.valid is not None:
            inside *= piece.valid[part]
        if not (pixels := inside.sum()):
            return
        if (areas := self.ground.relative_areas(strip)) is not None:
            inside *= areas
        shaded = inside * piece.mask[part]
        weights = np.stack([inside, inside - shaded]).reshape(2, -1)
        whole = weights.sum(axis=1)
        sums.pixels[plot] += pixels
        sums.area[plot] += whole[0]
        sums.shaded[plot] += shaded.sum()
        if piece.probability is not None:
            sums.expected[plot] += weights[0] @ piece.probability[part].ravel()
        planes = self.quantities.of(piece.pixels[part]).reshape(-1, inside.size)
        for index, plane in enumerate(planes):
            known = np.isfinite(plane)
            if known.all():
                sums.weights[plot, index] += whole
            else:
                plane[~known] = 0
                sums.weights[plot, index] += weights @ known
            sums.totals[plot, index] += weights @ plane
