"""What every detector gives, and the last stage that they share."""

from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import SHADOW, UNMARKED, picked, shadow_dabs
from napari_shadow.core.photo import Photo, resized_mask
from napari_shadow.core.tiling import Window, for_each_tile
from napari_shadow.core.upsampling import GuidedField

OK, UNSURE, NO_DIRECT_LIGHT = "ok", "unsure", "no direct light"
WARNINGS = {
    UNSURE: "The detector is unsure of this photo, so check the mask.",
    NO_DIRECT_LIGHT: "This photo seems to have no direct light, so its mask means little.",
}
LEFT_ALONE = "Shade that gives things their form, or that may be no shadow, was left alone."
NOTICEABLE = 0.01  # of a photo


class Analysis(Protocol):
    """A detector's costly stages, done. Strokes rerun only what follows."""

    @property
    def threshold(self) -> float: ...

    def probability(self, strokes: np.ndarray | None) -> GuidedField: ...


@dataclass(frozen=True)
class Judgement:
    status: str = OK
    removal_zone: np.ndarray | None = None  # at a working size; None allows everything


@runtime_checkable
class JudgingAnalysis(Protocol):
    """An analysis that also knows how far to trust itself, and which shade is there to remove."""

    @property
    def judgement(self) -> Judgement: ...


@dataclass(frozen=True)
class Detection:
    """The shade in a photo, as `detect` returns it.

    Attributes
    ----------
    mask : H × W array of bool
        True in shade.
    probability : H × W array of float32
        The probability of shade, from 0 to 1.
    threshold : float
        The probability above which a pixel is marked, at the default sensitivity.
    valid : H × W array of bool, or None
        Where the photo has data. None means everywhere.

    Examples
    --------
    >>> grey = np.array([[40, 140, 200, 210]], np.uint8)
    >>> found = ns.detect(grey, method=lambda rgb: 1 - rgb.mean(axis=2))
    >>> found.fraction, found.status
    (0.25, 'ok')
    >>> found.with_sensitivity(0.7).mask
    array([[ True,  True, False, False]])
    """

    mask: np.ndarray
    probability: np.ndarray
    threshold: float  # at the default sensitivity
    valid: np.ndarray | None = None
    judgement: Judgement = field(default_factory=Judgement)
    dabs: np.ndarray | None = None  # the rows and columns that were painted as shadow

    @property
    def status(self) -> str:
        """One of "ok", "unsure" and "no direct light"."""
        return self.judgement.status

    @property
    def removable(self) -> np.ndarray:
        """The part of the mask that `remove` takes when it is given none.

        That is shade on a surface which is also seen in the light, and any shadow under a stroke.
        """
        return removable_part(self.mask, self.judgement.removal_zone, self.dabs)

    @property
    def fraction(self) -> float:
        """The share of the photo's valid pixels that the mask covers."""
        return marked_share(self.mask, self.valid)

    @property
    def expected_fraction(self) -> float:
        """The mean probability. With `deep` it measures area best: masks lean to marking."""
        return float(self.probability.sum(dtype=float) / _pixel_count(self.mask, self.valid))

    def with_sensitivity(self, sensitivity: float) -> Detection:
        """Threshold the probability again, without running the detector.

        Parameters
        ----------
        sensitivity : float
            Between 0 and 1. The default is 0.5, and more marks more.

        Returns
        -------
        found : Detection
            A copy with the new mask.
        """
        return replace(self, mask=self.probability > shifted(self.threshold, sensitivity))


def removable_part(
    mask: np.ndarray, zone: np.ndarray | None, dabs: np.ndarray | None
) -> np.ndarray:
    if zone is None:
        return mask
    inside = mask & resized_mask(zone, (mask.shape[0], mask.shape[1]))
    return inside if dabs is None else inside | picked(mask, dabs)


def leaves_shade(mask: np.ndarray, removed: np.ndarray) -> bool:
    return int(np.count_nonzero(mask) - np.count_nonzero(removed)) > NOTICEABLE * mask.size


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
    judgement = analysis.judgement if isinstance(analysis, JudgingAnalysis) else Judgement()
    dabs = None if strokes is None else shadow_dabs(strokes)
    return replace(found, threshold=analysis.threshold, judgement=judgement, dabs=dabs)


def refine(
    photo: Photo,
    guided: GuidedField,
    threshold: float,
    strokes: np.ndarray | None = None,
) -> Detection:
    probability, mask = np.empty(photo.shape, np.float32), np.empty(photo.shape, bool)

    def fill(window: Window) -> None:
        values = probability[window]
        values[:] = backend.to_host(guided.on_window(photo, window))
        if strokes is not None and (painted := strokes[window] != UNMARKED).any():
            values[painted] = strokes[window][painted] == SHADOW
        if photo.valid is not None:
            values *= photo.valid[window]
        np.greater(values, threshold, out=mask[window])

    for_each_tile(photo, fill)
    return Detection(mask, probability, threshold, photo.valid)
