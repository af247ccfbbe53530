"""Errors of removal that need no exact shadow-free twin: seams, harm, and the evenness of pages."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core.colour import to_exact_lab
from napari_shadow.core.metrics import Scores, Sums, peak_snr, ratio, srgb_of
from napari_shadow.core.photo import Photo, spread

SIDE = 480  # all distances below are in pixels of a photo with this mean side
INNER, OUTER, RIM = (4, 16), (-16, -4), (-2, 2)  # distances from the outline, positive inside
NEIGHBOURHOOD = 12  # the Gaussian's sigma, over which each ring's colour is averaged
LEAST_RING = 0.1  # of that neighbourhood, on either side, for a place on the outline to count
LEAST_OUTLINE = 100
PLAIN_STEP = 5  # CIELAB units
CLEAR_OF_SHADOW = 8
VISIBLE = 10  # CIELAB units
SPOILED = 1  # % of the pixels clear of shadow


@dataclass(frozen=True)
class SeamErrors(Sums):
    step: float = 0.0
    rim: float = 0.0
    plain_steps: int = 0

    def summary(self) -> Scores:
        return {
            "n": self.photos,
            "step": ratio(self.step, self.photos),
            "rim": ratio(self.rim, self.photos),
            "photos_over_5": ratio(self.plain_steps, self.photos, 100),
        }


@dataclass(frozen=True)
class HarmErrors(Sums):
    changed: float = 0.0  # in %
    spoiled: int = 0

    def summary(self) -> Scores:
        return {
            "n": self.photos,
            "changed": ratio(self.changed, self.photos),
            "spoiled": ratio(self.spoiled, self.photos, 100),
        }


@dataclass(frozen=True)
class PageErrors(Sums):
    psnr: float = 0.0

    def summary(self) -> Scores:
        return {"n": self.photos, "psnr": ratio(self.psnr, self.photos)}


def _standard(values: np.ndarray) -> np.ndarray:
    factor = SIDE / (values.shape[0] * values.shape[1]) ** 0.5
    values = values.astype(np.float32, copy=False)
    return cv2.resize(values, None, None, factor, factor, cv2.INTER_AREA)


def _standard_valid(valid: np.ndarray | None, like: np.ndarray) -> np.ndarray:
    return np.ones(like.shape[:2], bool) if valid is None else _standard(~valid) == 0


def _lab(photo: Photo) -> np.ndarray:
    return to_exact_lab(_standard(srgb_of(photo)))


def _depth(mask: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """The distance from the outline. The edge of the data is no outline."""
    shadow = (_standard(mask if valid is None else spread(mask, valid)) > 0.5).view(np.uint8)
    return np.subtract(*(cv2.distanceTransform(x, cv2.DIST_L2, 5) for x in (shadow, 1 - shadow)))


def seam_errors(result: Photo, mask: np.ndarray, valid: np.ndarray | None = None) -> SeamErrors:
    """The median CIELAB step across the mask's outline, and how far the outline stands out.

    A photo with too little outline counts as none.
    """
    lab, depth, colours = _lab(result), _depth(mask, valid), []
    seen = _standard_valid(valid, lab)
    outline = (np.abs(depth) <= 1) & seen
    for near, far in (INNER, OUTER, RIM):
        ring = ((near <= depth) & (depth <= far) & seen).astype(np.float32)[..., None]
        sums = cv2.GaussianBlur(np.dstack([lab * ring, ring]), (0, 0), NEIGHBOURHOOD)
        colours.append(sums[..., :3] / (sums[..., 3:] + 1e-9))
        outline &= (sums[..., 3] > LEAST_RING) | ((near, far) == RIM)
    if np.count_nonzero(outline) < LEAST_OUTLINE:
        return SeamErrors()
    inner, outer, on_it = (colour[outline] for colour in colours)
    gaps = inner - outer, on_it - (inner + outer) / 2
    step, rim = (float(np.median(np.linalg.norm(gap, axis=1))) for gap in gaps)
    return SeamErrors(1, step, rim, int(step > PLAIN_STEP))


def harm_errors(
    result: Photo, photo: Photo, mask: np.ndarray | None, valid: np.ndarray | None = None
) -> HarmErrors:
    """How much of what lies clear of any shadow has visibly changed. With no mask, all does."""
    changed = np.linalg.norm(_lab(result) - _lab(photo), axis=2) > VISIBLE
    clear = _standard_valid(valid, changed)
    if mask is not None:
        clear &= _depth(mask, valid) < -CLEAR_OF_SHADOW
    percent = 100 * float(changed[clear].mean()) if clear.any() else 0.0
    return HarmErrors(1, percent, int(percent > SPOILED))


def page_errors(result: Photo, free: Photo, valid: np.ndarray | None = None) -> PageErrors:
    """Two shots of a page differ in exposure, so each channel is brought to the truth's mean."""
    found, wanted = (_standard(srgb_of(photo)) for photo in (result, free))
    seen = _standard_valid(valid, found)
    if not seen.any():
        return PageErrors()
    found, wanted = found[seen].astype(float), wanted[seen].astype(float)
    found = np.clip(found * (wanted.mean(axis=0) / (found.mean(axis=0) + 1e-12)), 0, 1)
    return PageErrors(1, peak_snr(found, wanted))
