"""What every detector gives, and the last stage that they share."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import SHADOW, UNMARKED
from napari_shadow.core.photo import Photo
from napari_shadow.core.tiling import Window, for_each_tile
from napari_shadow.core.upsampling import GuidedField


class Analysis(Protocol):
    """A detector's costly stages, done. Strokes rerun only what follows."""

    @property
    def threshold(self) -> float: ...

    def probability(self, strokes: np.ndarray | None) -> GuidedField: ...


@dataclass(frozen=True)
class Detection:
    """`mask` (bool) and `probability` (float32), at the photo's own size."""

    mask: np.ndarray
    probability: np.ndarray
    threshold: float  # at the default sensitivity
    valid: np.ndarray | None = None

    @property
    def fraction(self) -> float:
        """The share of the photo's valid pixels that the mask covers."""
        return marked_share(self.mask, self.valid)

    @property
    def expected_fraction(self) -> float:
        """The mean probability. With `deep` it measures area best: masks lean to marking."""
        return float(self.probability.sum(dtype=float) / _pixel_count(self.mask, self.valid))

    def with_sensitivity(self, sensitivity: float) -> "Detection":
        """Threshold again. 0.5 is the default; more marks more."""
        return replace(self, mask=self.probability > shifted(self.threshold, sensitivity))


def _pixel_count(mask: np.ndarray, valid: np.ndarray | None) -> int:
    return max(mask.size if valid is None else int(np.count_nonzero(valid)), 1)


def marked_share(mask: np.ndarray, valid: np.ndarray | None) -> float:
    return float(np.count_nonzero(mask) / _pixel_count(mask, valid))


def shifted(threshold: float, sensitivity: float) -> float:
    if not 0 < sensitivity < 1:
        raise ShadowError(f"The sensitivity must lie between 0 and 1, not {sensitivity}.")
    odds = threshold / (1 - threshold) * (1 - sensitivity) / sensitivity
    return odds / (1 + odds)


def conclude(
    photo: Photo, analysis: Analysis, strokes: np.ndarray | None, sensitivity: float = 0.5
) -> Detection:
    threshold = shifted(analysis.threshold, sensitivity)
    if strokes is not None and not strokes.any():
        strokes = None
    found = refine(photo, analysis.probability(strokes), threshold, strokes)
    return replace(found, threshold=analysis.threshold)


def refine(
    photo: Photo,
    field: GuidedField,
    threshold: float,
    strokes: np.ndarray | None = None,
) -> Detection:
    probability, mask = np.empty(photo.shape, np.float32), np.empty(photo.shape, bool)

    def fill(window: Window) -> None:
        values = probability[window]
        values[:] = backend.to_host(field.on_window(photo, window))
        if strokes is not None and (painted := strokes[window] != UNMARKED).any():
            values[painted] = strokes[window][painted] == SHADOW
        if photo.valid is not None:
            values *= photo.valid[window]
        np.greater(values, threshold, out=mask[window])

    for_each_tile(photo, fill)
    return Detection(mask, probability, threshold, photo.valid)
