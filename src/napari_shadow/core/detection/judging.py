"""What the network's two outputs say of a photo as a whole, and of each shadow in it."""

import cv2
import numpy as np

from napari_shadow.core.detection.result import NO_DIRECT_LIGHT, OK, UNSURE

TOSS_UP = (0.15, 0.7)  # probabilities that leave it open whether a place is shaded
WIDEST_EDGE = 7  # working pixels; a toss-up narrower than this is only a shadow's soft edge
LEAST_SHADE = 0.05  # of the photo; doubt is measured against at least this much shade
MOST_DOUBT = 0.35
REMOVABLE_SHARE = 0.5  # the chance that a place is to be removed, given that it is shade
SURE_SHADOW = 0.8  # the mean chance that a shadow needs, over its own area, to be removed
ZONE_MARGIN = np.ones((3, 3), np.uint8)


def doubt(shade: np.ndarray) -> float:
    """The area that could go either way, against the area of the shade."""
    toss_up = ((shade > TOSS_UP[0]) & (shade < TOSS_UP[1])).view(np.uint8)
    broad = cv2.morphologyEx(toss_up, cv2.MORPH_OPEN, np.ones((WIDEST_EDGE,) * 2, np.uint8))
    return np.count_nonzero(broad) / shade.size / max(float(shade.mean()), LEAST_SHADE)


def status(shade: np.ndarray, daylight: float) -> str:
    if daylight < 0.5:
        return NO_DIRECT_LIGHT
    return UNSURE if doubt(shade) > MOST_DOUBT else OK


def removal_zone(shade: np.ndarray, removable: np.ndarray, threshold: float) -> np.ndarray:
    """Where shade may be removed. Each shadow is taken or left whole: half of one looks worse."""
    candidates = (shade > threshold) & (removable > REMOVABLE_SHARE * shade)
    count, parts = cv2.connectedComponents(candidates.view(np.uint8))
    # Weighing by the chance itself keeps a thin shadow's edges from counting against it.
    chances = removable[candidates]
    totals, squares = (np.bincount(parts[candidates], chances**n, count) for n in (2, 3))
    is_sure = squares > SURE_SHADOW * totals
    return cv2.dilate(is_sure[parts].view(np.uint8), ZONE_MARGIN).view(bool)
