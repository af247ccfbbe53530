"""Rectangles of a picture, and grids of overlapping views that blend without a seam."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from napari_shadow.core.backend import as_floats
from napari_shadow.core.photo import Window


def _window(rows: slice, columns: slice) -> Window:
    return rows, columns


def whole_of(shape: tuple[int, ...]) -> Window:
    return slice(0, shape[0]), slice(0, shape[1])


def size_of(window: Window) -> tuple[int, int]:
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def scaled(window: Window, factor: int) -> Window:
    return _window(*(slice(part.start * factor, part.stop * factor) for part in window))


def reduced(window: Window, factor: int) -> Window:
    """The least window that covers this one, in a picture `factor` times as small."""
    return _window(*(slice(part.start // factor, -(-part.stop // factor)) for part in window))


def widened(window: Window, margin: int) -> Window:
    return _window(*(slice(part.start - margin, part.stop + margin) for part in window))


def shared(first: Window, second: Window) -> Window:
    pairs = zip(first, second, strict=True)
    return _window(*(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs))


def enclosing(windows: list[Window]) -> Window:
    axes = zip(*windows, strict=True)
    return _window(*(slice(min(x.start for x in axis), max(x.stop for x in axis)) for axis in axes))


def within(inner: Window, outer: Window) -> Window:
    """`inner`, counted from the corner of `outer`."""
    pairs = zip(inner, outer, strict=True)
    return _window(*(slice(a.start - b.start, a.stop - b.start) for a, b in pairs))


def split(shape: tuple[int, int], side: int) -> list[Window]:
    """Row by row."""
    spans = ([slice(at, min(at + side, end)) for at in range(0, end, side)] for end in shape)
    return [_window(*pair) for pair in product(*spans)]


@dataclass(frozen=True)
class ViewGrid:
    """The views are anchored to the picture, so a place gets the same ones whoever asks for it."""

    shape: tuple[int, int]
    view_shape: tuple[int, int]
    overlap: int  # at least

    def _spans(self, axis: int, wanted: slice) -> list[slice]:
        """Spread evenly, so that each view is whole and sees as much as the others."""
        side = min(self.view_shape[axis], self.shape[axis])
        room = self.shape[axis] - side
        steps = -(-room // (self.view_shape[axis] - self.overlap)) if room else 0
        starts = (step * room // max(steps, 1) for step in range(steps + 1))
        return [slice(at, at + side) for at in starts if wanted.start - side < at < wanted.stop]

    def views(self, region: Window | None = None) -> list[Window]:
        """Those that touch `region`, or all of them."""
        rows, columns = region or whole_of(self.shape)
        return list(product(self._spans(0, rows), self._spans(1, columns)))

    def around(self, window: Window, margin: int = 0) -> Window:
        return shared(widened(window, margin), whole_of(self.shape))

    def _shares(self, axis: int, span: slice) -> np.ndarray:
        """How much a view counts along its `span`, against those that overlap it."""
        ramp = np.arange(1, span.stop - span.start + 1, dtype=np.float32)
        weights = np.minimum(ramp, ramp[::-1]).clip(0, self.overlap)
        totals = np.zeros_like(weights)
        for other in self._spans(axis, span):
            shift = other.start - span.start
            totals[max(shift, 0) : len(ramp) + shift] += weights[max(-shift, 0) : len(ramp) - shift]
        return weights / totals

    def blend(self, region: Window, values_of: Callable[[Window], np.ndarray]) -> np.ndarray:
        """The mean of the views' H x W (x C) values. A view's weight fades towards its edges."""
        sums = None
        for view in self.views(region):
            values, both = values_of(view), shared(view, region)
            here, there = within(both, region), within(both, view)
            rows, columns = (self._shares(axis, view[axis])[there[axis]] for axis in (0, 1))
            if sums is None:
                sums = np.zeros((*size_of(region), *values.shape[2:]), np.float32)
            # With each row's channels in one line, NumPy is several times faster.
            part = as_floats(values[there].reshape(len(rows), -1))
            part *= np.repeat(columns, part.shape[1] // len(columns))
            part *= rows[:, None]
            sums[here] += part.reshape(sums[here].shape)
        assert sums is not None
        return sums
