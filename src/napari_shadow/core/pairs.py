"""A shadow's mask, computed from a photo and its shadow-free twin."""

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo, spread, working_copy

BLUR = 1.5  # pixels, against noise and small shifts between the two shots
BLACK_LEVEL = 0.02
LEVELS = 255
# Otsu's threshold splits anything, so the two classes must differ by this log ratio at least.
FAINTEST_SHADOW = 0.08


def mask_from_pair(photo: Photo, free: Photo) -> tuple[np.ndarray, np.ndarray | None]:
    """Otsu's threshold on the blurred log ratio; and where both have data, if not everywhere."""
    known = valid_in_all(photo.valid, free.valid)
    where = np.ones(photo.shape, bool) if known is None else known
    lit, shaded = (colour.luma(working_copy(p, photo.shape).rgb) for p in (free, photo))
    ratio = np.log((lit + BLACK_LEVEL) / (shaded + BLACK_LEVEL))
    ratio = cv2.GaussianBlur(spread(ratio, where), (0, 0), BLUR)
    values, mask = ratio[where], np.zeros(photo.shape, bool)
    if not len(values) or np.ptp(values) < FAINTEST_SHADOW:
        return mask, known
    levels = cv2.normalize(values[None], None, 0, LEVELS, cv2.NORM_MINMAX, cv2.CV_8U)
    darker = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1][0] > 0
    if values[darker].mean() - values[~darker].mean() >= FAINTEST_SHADOW:
        mask[where] = darker
    return mask, known
