"""Ink as a second known colour on a page, which shows how the camera bent the dark tones."""

import cv2
import numpy as np

STROKE = np.ones((5, 5), np.uint8)
PALEST_INK = 0.7  # of its paper
LEAST_STEP = 0.2  # in log brightness, between the paper in the shade and in the light
FEW_STROKES = 40
MOST_PEDESTAL = 0.25


def pedestal(rgb: np.ndarray, paper: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Each channel's pedestal, with which the ink in the shade comes out like that in the light.

    `paper` is the colour of the bare paper at each pixel. Cameras crush dark tones, so a gain alone
    leaves shaded ink too black, and tinted.
    """
    grey = rgb.mean(axis=2)
    is_core = is_text & (grey == cv2.erode(grey, STROKE))
    inks, papers = rgb[is_core], paper[is_core]
    is_dark = inks.sum(axis=1) < PALEST_INK * papers.sum(axis=1)
    inks, papers = inks[is_dark], papers[is_dark]
    levels = np.log(papers.sum(axis=1) + 1e-3)
    darkest, brightest = np.quantile(levels, (0.05, 0.95)) if len(levels) else (0, 0)
    if (span := brightest - darkest) < LEAST_STEP:
        return np.zeros(3, np.float32)
    sides = levels < darkest + span / 3, levels > brightest - span / 3
    (shaded_ink, shaded_paper), (lit_ink, lit_paper) = (
        [np.median(colours[side], axis=0) for colours in (inks, papers)] for side in sides
    )
    narrowing = np.maximum((lit_paper - lit_ink) - (shaded_paper - shaded_ink), 1e-3)
    found = (lit_ink * shaded_paper - shaded_ink * lit_paper) / narrowing
    count = min(map(np.count_nonzero, sides))
    return (found.clip(0, MOST_PEDESTAL) * count / (count + FEW_STROKES)).astype(np.float32)
