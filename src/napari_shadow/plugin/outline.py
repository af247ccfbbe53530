"""Drawing a mask as its outline, so that the result under it can be seen."""

from functools import partial
from typing import Any

import cv2
import numpy as np

from napari_shadow.plugin.origins import KEY

FILL_OPACITY = 0.45
PIXELS_PER_THICKNESS = 600  # of the longer side, so that the line shows when the photo fits


def set_outline(mask: Any, is_outline: bool) -> None:
    """Only a change counts, so that the user's own opacity and contour stay."""
    record = mask.metadata[KEY]
    if record.is_outline != is_outline:
        record.is_outline = is_outline
        mask._calculate_contour = partial(_contour, mask)
        mask.contour = max(1, max(mask.data.shape) // PIXELS_PER_THICKNESS) if is_outline else 0
        mask.opacity = 1 if is_outline else FILL_OPACITY
        if not mask.visible:
            # Its picture is still the mask's own array, which a stroke would turn into an outline.
            mask.refresh(extent=False, thumbnail=False, force=True)


def _contour(layer: Any, labels: np.ndarray, window: tuple[slice, ...]) -> np.ndarray | None:
    """In place of napari's private method, which stalls the window for seconds at 12 MP."""
    reach = layer.contour
    if reach < 1 or labels.ndim != 2 or labels.dtype != np.uint8:
        return type(layer)._calculate_contour(layer, labels, window)
    top, left = (max(0, side.start - reach) for side in window)
    around = labels[top : window[0].stop + reach, left : window[1].stop + reach]
    inner = cv2.erode(around, np.ones((2 * reach + 1,) * 2, np.uint8))
    edge = cv2.subtract(around, inner)
    return edge[window[0].start - top : window[0].stop - top][
        :, window[1].start - left : window[1].stop - left
    ]
