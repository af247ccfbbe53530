"""What is averaged over a plot: each band, and the vegetation indices that the bands allow."""

import re
from dataclasses import dataclass

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.bands import GREY, NOT_THE_COLOUR, RGB, Band

NIR = "nir"
INDICES = {"ndvi": ("red", NIR), "exg": RGB}  # with the bands that each needs


@dataclass(frozen=True)
class Quantities:
    bands: dict[int, Band]  # those that measure light, by their place in the file
    meanings: dict[str, int]  # which of them are red, green, blue and near infrared
    no_data: float | None = None

    @property
    def indices(self) -> list[str]:
        return [name for name, needs in INDICES.items() if self.meanings.keys() >= set(needs)]

    @property
    def names(self) -> list[str]:
        meant = {index: meaning for meaning, index in self.meanings.items()}
        found: list[str] = []
        for index, band in self.bands.items():
            name = "_".join(re.findall(r"[^\W_]+", (band.name or "").casefold()))
            is_grey = band.role == GREY and len(self.bands) == 1
            name = name or meant.get(index) or ("grey" if is_grey else "")
            is_taken = name in found or name in self.indices
            found.append(f"band_{index + 1}" if is_taken or not name else name)
        return found + self.indices

    @property
    def hint(self) -> str | None:
        unnamed = [
            i for i, x in self.bands.items() if not x.name and i not in self.meanings.values()
        ]
        if NIR in self.meanings or "red" not in self.meanings or not unnamed:
            return None
        number = unnamed[0] + 1
        return (
            f"Band {number} has no name. "
            f"If it is near infrared, give it as NIR (--nir {number}) for NDVI."
        )

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """A plane for each name, from H x W x C stored values. NaN is where one is not defined."""
        planes = np.empty((len(self.bands) + len(self.indices), *pixels.shape[:2]))
        by_index = dict(zip(self.bands, planes, strict=False))
        for index, band in self.bands.items():
            plane = by_index[index]
            plane[:] = pixels[..., index]
            # In 8 bits, one band of a real colour often clips to the no-data value.
            if self.no_data is not None and pixels.itemsize > 1:
                plane[pixels[..., index] == self.no_data] = np.nan
            if band.scale != 1 or band.offset:
                plane *= band.scale
                plane += band.offset
        with np.errstate(all="ignore"):
            for name, plane in zip(self.indices, planes[len(self.bands) :], strict=True):
                needed = (by_index[self.meanings[meaning]] for meaning in INDICES[name])
                plane[:] = (_ndvi if name == "ndvi" else _excess_green)(*needed)
        return planes


def _ndvi(red: np.ndarray, nir: np.ndarray) -> np.ndarray:
    return (nir - red) / (nir + red)


def _excess_green(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """2g − r − b of the chromatic coordinates, which sum to 1."""
    return 3 * green / (red + green + blue) - 1


def _named_meaning(band: Band) -> str | None:
    words = set(band.words)
    if NIR in words or band.role == NIR or "nearinfrared" in "".join(band.words):
        return NIR
    if words & NOT_THE_COLOUR or "rededge" in words:
        return "other"
    return next((colour for colour in RGB if colour in words), None)


def quantities_of(
    bands: tuple[Band, ...], colours: tuple[int, ...], nir: int | None, no_data: float | None
) -> Quantities:
    """A band's name says more than its place among the `colours`, which may be false ones."""
    if nir is not None and not 0 <= nir < len(bands):
        raise ShadowError(f"The near-infrared band is not among this picture's {len(bands)}.")
    light = {i: band for i, band in enumerate(bands) if band.is_light or i in (*colours, nir)}
    named = {index: NIR if index == nir else _named_meaning(b) for index, b in light.items()}
    shown = zip(RGB, colours, strict=True) if len(set(colours)) == 3 else ()
    is_true_colour = all(named[i] in (None, c) for c, i in zip(RGB, colours, strict=False))
    meanings = {colour: index for colour, index in shown if is_true_colour}
    for meaning in (*RGB, NIR):
        if len(found := [index for index in named if named[index] == meaning]) == 1:
            meanings[meaning] = found[0]
    return Quantities(light, meanings | ({} if nir is None else {NIR: nir}), no_data)
