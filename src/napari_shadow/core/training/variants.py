"""Beyond the paper: a few photos teach more when seen again under other light."""

from dataclasses import replace

import numpy as np

from napari_shadow.core.photo import Photo, shape_for_area, working_copy
from napari_shadow.core.regions.segmentation import WORKING_AREA
from napari_shadow.core.training.examples import Example

ENOUGH_PHOTOS = 450
MOST_VARIANTS = 7


def variant_count(photos: int) -> int:
    return min(MOST_VARIANTS, ENOUGH_PHOTOS // photos)


def make_variant(example: Example, rng: np.random.Generator) -> Example:
    """The photo with another exposure, white balance and contrast."""
    copy = working_copy(example.photo, shape_for_area(example.photo.shape, WORKING_AREA))
    gains = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.08, 3)).astype(np.float32)
    rgb = np.clip(copy.rgb * gains, 0, 1) ** np.float32(np.exp(rng.normal(0.1, 0.2)))
    shadow, known = example.labels(copy.shape)
    photo = Photo(rgb, copy.valid)
    return replace(example, photo=photo, mask=shadow > known / 2, known=known > 0)
