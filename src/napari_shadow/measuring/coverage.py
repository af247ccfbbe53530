"""The exact share of each pixel that a polygon covers.

Pixel (row, column) spans x from column to column + 1, and y from row to row + 1. By Green's
theorem, a piece of outline that lies in one pixel and descends by dy at a mean abscissa x adds
dy·(column + 1 − x) to that pixel, and dy to every pixel on its right. So the pieces are written
into an image as differences, and a running sum along each row gives the areas.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_shadow.core.tiling import Window

ROUNDING = 1e-9  # of a pixel; what the running sum leaves outside the outline


def signed_area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(np.roll(x, -1) @ y - x @ np.roll(y, -1)) / 2


@dataclass(frozen=True)
class Outline:
    """The edges of all of a plot's rings, each as x and y of its start and then of its end."""

    edges: np.ndarray
    area: float  # in pixels

    @classmethod
    def of(cls, polygons: Iterable[list[np.ndarray]]) -> Outline:
        """Each polygon is its boundary and then its holes, which may run in either direction."""
        edges, area = [np.empty((0, 4))], 0.0
        for rings in polygons:
            for index, ring in enumerate(rings):
                size, sign = signed_area(ring), -1 if index else 1
                ring = ring if size * sign >= 0 else ring[::-1]
                edges.append(np.hstack([ring, np.roll(ring, -1, axis=0)]))
                area += sign * abs(size)
        return cls(np.concatenate(edges), area)

    @property
    def bounds(self) -> np.ndarray:
        """Top, left, bottom and right, in whole pixels."""
        corners = self.edges[:, 1::-1] if len(self.edges) else np.zeros((1, 2))
        return np.concatenate([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))])

    def coverage(self, window: Window) -> np.ndarray:
        rows, columns = window
        height, width = rows.stop - rows.start, columns.stop - columns.start
        edges = self.edges - (columns.start, rows.start) * 2
        low, high = np.sort(edges[:, 1::2], axis=1).T
        x, y, descent = _pieces(edges[(high > 0) & (low < height) & (low < high)], height, width)
        x = np.clip(x, 0, width)  # what lies to the left of the window covers all of its row
        cells = y.astype(np.intp) * (width + 2) + x.astype(np.intp)
        spilled = descent * (x % 1)
        steps = np.bincount(
            np.concatenate([cells, cells + 1]),
            np.concatenate([descent - spilled, spilled]),
            height * (width + 2),
        ).reshape(height, -1)
        shares = np.cumsum(steps[:, :width], axis=1, dtype=float)
        # An outline that crosses itself winds backwards, or twice, around some of its inside.
        np.minimum(np.abs(shares, out=shares), 1, out=shares)
        shares[shares < ROUNDING] = 0
        return shares


def _pieces(edges: np.ndarray, height: int, width: int) -> tuple[np.ndarray, ...]:
    """The middle and the descent of each piece, once the edges are cut at the pixels' borders."""
    numbers = np.arange(len(edges))
    owners, places = [numbers, numbers], [np.zeros(len(edges)), np.ones(len(edges))]
    for axis, limit in enumerate((width, height)):
        start, end = edges[:, axis], edges[:, axis + 2]
        first = np.maximum(np.floor(np.minimum(start, end)) + 1, 0)
        last = np.minimum(np.ceil(np.maximum(start, end)) - 1, limit)
        counts = np.maximum(last - first + 1, 0).astype(np.intp)
        owner = np.repeat(numbers, counts)
        lines = first[owner] + np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        owners.append(owner)
        places.append((lines - start[owner]) / (end - start)[owner])
    owner, along = np.concatenate(owners), np.concatenate(places)
    order = np.lexsort((along, owner))
    owner, along = owner[order], along[order]
    x0, y0, x1, y1 = edges[owner[1:]].T
    middle = (along[1:] + along[:-1]) / 2
    x, y = x0 + middle * (x1 - x0), y0 + middle * (y1 - y0)
    kept = (owner[1:] == owner[:-1]) & (y >= 0) & (y < height)
    return x[kept], y[kept], (np.diff(along) * (y1 - y0))[kept]
