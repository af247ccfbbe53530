"""Overlapping windows of a reduced mosaic, kept on disk and read back feathered together."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from napari_shadow.core.tiling import Window, feather
from napari_shadow.io.files import writing

SIDE = 480
STEP = 384


def _starts(side: int) -> list[int]:
    """The last window is moved back, so that it sees as much as the others."""
    return [*range(0, side - SIDE, STEP), max(0, side - SIDE)]


def scaled(window: Window, factor: int) -> Window:
    rows, columns = (slice(part.start * factor, part.stop * factor) for part in window)
    return rows, columns


def within(inner: Window, outer: Window) -> Window:
    rows, columns = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
    )
    return rows, columns


@dataclass(frozen=True)
class Level:
    folder: Path
    shape: tuple[int, int]

    def _spans(self, axis: int) -> list[slice]:
        return [
            slice(start, min(start + SIDE, self.shape[axis])) for start in _starts(self.shape[axis])
        ]

    def windows(self) -> list[Window]:
        return list(product(self._spans(0), self._spans(1)))

    def around(self, window: Window, margin: int) -> Window:
        rows, columns = (
            slice(max(0, part.start - margin), min(side, part.stop + margin))
            for part, side in zip(window, self.shape, strict=True)
        )
        return rows, columns

    def _path(self, name: str, window: Window) -> Path:
        return self.folder / f"{name}-{window[0].start}-{window[1].start}.npy"

    def save(self, name: str, window: Window, values: np.ndarray) -> None:
        with writing(self._path(name, window), durable=False) as file:
            np.save(file, np.atleast_3d(values).astype(np.float16))

    def gather(self, name: str, region: Window) -> np.ndarray:
        """H x W x C. A window's weight fades to its edges, so the blend has no seam."""
        size = [part.stop - part.start for part in region]
        sums, totals = None, np.zeros((*size, 1), np.float32)
        touching = (
            [s for s in self._spans(axis) if s.start < part.stop and part.start < s.stop]
            for axis, part in enumerate(region)
        )
        for rows, columns in product(*touching):
            window = rows, columns
            values = np.load(self._path(name, window), allow_pickle=False)
            weights = feather(values.shape[:2], SIDE - STEP)[..., None]
            y, x = (
                slice(max(a.start, b.start), min(a.stop, b.stop))
                for a, b in zip(window, region, strict=True)
            )
            here, there = within((y, x), region), within((y, x), window)
            if sums is None:
                sums = np.zeros((*size, values.shape[2]), np.float32)
            sums[here] += weights[there] * values[there]
            totals[here] += weights[there]
        assert sums is not None
        return sums / totals
