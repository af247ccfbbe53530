"""Strokes as evidence about regions."""

import numpy as np

from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.core.regions.graph import Regions


def region_marks(strokes: np.ndarray, regions: Regions) -> np.ndarray:
    """1 for each region painted mostly as shadow, -1 mostly as lit, and else 0."""
    y, x = np.nonzero(strokes)
    height, width = regions.labels.shape
    painted = regions.labels[y * height // strokes.shape[0], x * width // strokes.shape[1]]
    votes = (strokes[y, x] == SHADOW).astype(float) - (strokes[y, x] == LIT)
    return np.sign(np.bincount(painted, votes, regions.count))
