"""How long each pixel of a fixed camera's view lies in shade."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Window, check_size
from napari_shadow.io.bands import GREY, UNDEFINED, Band
from napari_shadow.io.photo_file import PhotoFile, Place

HOUR = 3600
Shown = tuple[Window, np.ndarray, np.ndarray | None]  # a window, its mask and where it is valid


@dataclass(frozen=True)
class ShadeMap:
    """H x W float32, with NaN where no frame with direct sun showed the pixel."""

    share: np.ndarray  # of the time with direct sun
    hours: np.ndarray | None  # None unless the frames' real times are known
    sunny_hours: float | None
    place: Place | None = None

    def as_file(self) -> PhotoFile:
        planes = {"shade_share": self.share, "shade_hours": self.hours}
        kept = {name: plane for name, plane in planes.items() if plane is not None}
        bands = tuple(map(Band, (GREY, UNDEFINED), kept, strict=False))
        pixels = self.share if self.hours is None else np.dstack(list(kept.values()))
        return PhotoFile(pixels, place=self.place, stated_bands=bands, no_data=np.nan)


class ShadeClock:
    """Adds up the frames that have direct sun. It holds two planes, however many those are."""

    def __init__(self, shape: tuple[int, int], place: Place | None, is_timed: bool) -> None:
        check_size(*shape)
        self.shape, self.place, self.is_timed = shape, place, is_timed
        self._shaded, self._seen = np.zeros((2, *shape))
        self._total = 0.0

    def check(self, shape: tuple[int, int], place: Place | None, is_timed: bool) -> None:
        grids = [x and (x.crs, x.transform) for x in (place, self.place)]
        if shape != self.shape or grids[0] != grids[1]:
            raise ShadowError("There is no shade map, since the frames differ in size or place.")
        if is_timed != self.is_timed:
            raise ShadowError("There is no shade map, since only some frames have real times.")

    def add(self, windows: list[Shown], seconds: float | None) -> None:
        weight = seconds / HOUR if seconds is not None else 1.0
        self._total += weight
        for window, mask, valid in windows:
            shaded, seen = self._shaded[window], self._seen[window]
            np.add(shaded, weight, out=shaded, where=mask)
            np.add(seen, weight, out=seen, where=True if valid is None else valid)

    def result(self) -> ShadeMap:
        share = np.full(self.shape, np.nan, np.float32)
        np.divide(self._shaded, self._seen, out=share, where=self._seen > 0)
        if not self.is_timed:
            return ShadeMap(share, None, None, self.place)
        hours = np.where(self._seen > 0, self._shaded, np.nan).astype(np.float32)
        return ShadeMap(share, hours, self._total, self.place)
