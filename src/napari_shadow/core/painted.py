"""Strokes or edits on a picture of any size, as patches that are laid one over another."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_shadow.core.photo import Window
from napari_shadow.core.windows import reduced, scaled, shared, size_of, within

UNTOUCHED = 255  # in a patch, where 0 erases
FARTHEST = 2**24


@dataclass(frozen=True, eq=False)
class Patch:
    """It keeps the coarseness that it was painted at, so a stroke across a map is still small.

    These fields are part of the format of saved work.
    """

    top: int  # in its own pixels
    left: int
    step: int  # the picture's pixels to one of its own, along a side
    values: np.ndarray

    def __post_init__(self) -> None:
        is_placed = all(0 <= x < FARTHEST for x in (self.top, self.left, self.step - 1))
        if not is_placed or self.values.ndim != 2 or self.values.dtype != np.uint8:
            raise ValueError("a patch of paint is invalid")

    @property
    def window(self) -> Window:
        height, width = self.values.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @cached_property
    def digest(self) -> bytes:
        placed = repr((self.window, self.step)).encode() + self.values.tobytes()
        return hashlib.blake2b(placed, digest_size=16).digest()


@dataclass(frozen=True)
class Painted:
    """It is sliced like an H x W array of uint8, in which 0 is unpainted."""

    patches: tuple[Patch, ...] = ()
    step: int = 1  # the picture's pixels to one of those that a slice gives

    @classmethod
    def of(cls, marks: np.ndarray | Painted | None) -> Painted:
        if isinstance(marks, np.ndarray):
            return cls().with_paint(marks, marks != 0)
        return marks or cls()

    def with_paint(
        self, values: np.ndarray, reached: np.ndarray, top: int = 0, left: int = 0, step: int = 1
    ) -> Painted:
        """With `values` laid over it wherever the brush `reached`. The rest is as for a Patch."""
        rows, columns = (np.flatnonzero(reached.any(axis=axis)).tolist() for axis in (1, 0))
        if not rows:
            return self
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        kept = np.where(reached[box], values[box].astype(np.uint8), np.uint8(UNTOUCHED))
        patch = Patch(top + rows[0], left + columns[0], step, kept)
        return replace(self, patches=(*self.patches, patch))

    def reduced(self, factor: int) -> Painted:
        """A pixel is painted if any that it stands for is, so that thin strokes last."""
        return replace(self, step=self.step * factor)

    @property
    def digest(self) -> bytes:
        return b"".join(patch.digest for patch in self.patches)

    def __getitem__(self, window: Window) -> np.ndarray:
        dense = np.zeros(size_of(window), np.uint8)
        for patch in self.patches:
            part = shared(reduced(scaled(window, self.step), patch.step), patch.window)
            if min(size_of(part)) > 0:
                lay = self._lay_coarser if patch.step >= self.step else self._lay_finer
                lay(dense, window, patch, part)
        return dense

    def _lay_coarser(self, dense: np.ndarray, window: Window, patch: Patch, part: Window) -> None:
        """Each pixel takes the paint under its centre."""
        here, there = [], []
        for wanted, own, side in zip(window, patch.window, part, strict=True):
            centres = np.arange(wanted.start, wanted.stop) * self.step + self.step // 2
            under = centres // patch.step
            here.append(slice(*np.searchsorted(under, [side.start, side.stop])))
            there.append(under[here[-1]] - own.start)
        values = patch.values.take(there[0], 0).take(there[1], 1)
        np.copyto(dense[here[0], here[1]], values, where=values != UNTOUCHED)

    def _lay_finer(self, dense: np.ndarray, window: Window, patch: Patch, part: Window) -> None:
        values = patch.values[within(part, patch.window)]
        touched = np.nonzero(values != UNTOUCHED)
        rows, columns = (
            (places + side.start) * patch.step // self.step - wanted.start
            for places, side, wanted in zip(touched, part, window, strict=True)
        )
        inside = (rows >= 0) & (columns >= 0)
        dense[rows[inside], columns[inside]] = values[touched][inside]
