"""The remover `illumination`: a small network estimates the matte and the gain field."""

import numpy as np

from napari_shadow.core.learning.platt import expit
from napari_shadow.core.masks import signed_distance
from napari_shadow.core.model import IlluminationModel
from napari_shadow.core.networks import grid_shape, run_network
from napari_shadow.core.photo import Photo, coverage, working_copy
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.removal.lighting import Lighting, Removal, Repaint, local_shade
from napari_shadow.core.upsampling import add_detail, brightness

CELL = 16
CELLS = 300
MOST_CELLS = 3600
THICKNESS = 24  # working pixels that the mask's parts should measure across
DEEPEST = 6.0
FAINTEST = 0.02  # a fainter matte is cut to exactly 0
REACH = 12  # working pixels beyond the mask that a penumbra may take


def cell_count(mask: np.ndarray) -> int:
    """Fine shadows, as of leaves from the air, need a larger working size than broad ones."""
    height, width = mask.shape
    most = int(np.clip(mask.size // CELL**2, CELLS, MOST_CELLS))
    inside = coverage(mask, grid_shape((height, width), most, CELL)) > 0.5
    outline = np.count_nonzero(np.diff(inside, axis=0)) + np.count_nonzero(np.diff(inside, axis=1))
    thickness = 2 * (np.count_nonzero(inside) + 1) / (outline + 2)
    return int(np.clip(most * (THICKNESS / thickness) ** 2, CELLS, most))


def estimate(photo: Photo, mask: np.ndarray, model: IlluminationModel) -> Work[Removal]:
    yield Progress("Estimating the light", 0)
    copy = working_copy(photo, grid_shape(photo.shape, cell_count(mask), CELL))
    shares = coverage(mask, copy.shape)
    if (shares[copy.valid] == 1).all():
        return Repaint(photo, np.zeros_like(mask), photo.pixels)  # no light to go by
    logits, depth = run_network(model.network, photo.device, image=copy.rgb, mask=shares)
    nearness = np.clip((REACH + signed_distance(shares > 0)) / (REACH / 2), 0, 1)
    matte = np.maximum(expit(logits[..., 0]) * nearness - FAINTEST, 0) / (1 - FAINTEST)
    field = add_detail(matte, brightness(copy.rgb), 2, 0.05)
    return Lighting(photo, field, np.clip(depth, 0, DEEPEST), local_shade(copy.rgb, matte))
