"""How much of a picture is analysed in one piece."""

import math

from napari_shadow.core.photo import MAX_PIXELS

DEFAULT_REDUCTION = 4
# What one view takes in, at the working size. It is as much as `deep`'s close look covers.
VIEW_PIXELS, VIEW_SIDE = 1776**2, 3000
VIEW_VALUES = 300_000_000  # of all its bands at full size, which are in memory together


def fits_one_view(shape: tuple[int, ...], reduction: int = DEFAULT_REDUCTION) -> bool:
    """It goes by a picture's size alone, so that storage changes no result. Bands come last."""
    height, width = shape[:2]
    return (
        height * width <= min(VIEW_PIXELS * reduction**2, MAX_PIXELS)
        and max(height, width) <= VIEW_SIDE * reduction
        and math.prod(shape) <= VIEW_VALUES
    )
