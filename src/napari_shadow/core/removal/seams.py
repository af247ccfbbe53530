"""A last check against the photo: a surface must match itself across a shadow's edge."""

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.photo import WorkingCopy, resize
from napari_shadow.core.removal import light_model
from napari_shadow.core.removal.crossings import (
    BLACK_LEVEL,
    Sides,
    blurred,
    consensus,
    log_colour,
    spread_sums,
)
from napari_shadow.core.removal.light_model import ATTENUATION, GAMMA, PEDESTAL

TOLERANCE = 0.07  # in log colour, between crossings of one surface
PRIOR = 0.006  # the weight of the belief that the light was right as it was
MATERIALS = 4
MATERIAL_WIDTH = 0.25  # in log colour
TEXTURE_FLOOR = 0.008  # of sRGB; a surface smoother than this has no contrast to match
CONTRAST_SHARE = 0.3  # sunlight also casts tiny shadows of its own, which no gain brings back
LIKE_CONTRAST = 0.15  # in logs; a smaller difference is chance
MOST_CONTRAST_CHANGE = 0.25
PEDESTALS = (-0.6, 0.6)
LEAST_GAIN = 1.05


def relit_copy(rgb: np.ndarray, matte: np.ndarray, field: np.ndarray) -> np.ndarray:
    field = np.stack([resize(plane, (rgb.shape[0], rgb.shape[1])) for plane in field])
    gains = light_model.log_gain(backend, matte, field[ATTENUATION])
    planes = light_model.relit(backend, backend.to_planes(rgb), matte, field, gains)
    return backend.from_planes(planes.clip(0, 1))


def memberships(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each cell is each of a few materials, which are picked far apart in colour."""
    features = log_colour(colours)
    features = features + 2 * (features - features.mean(axis=2, keepdims=True))
    nearest, likeness = np.ones(weights.shape[:2], np.float32), []
    for _ in range(MATERIALS):
        unexplained = blurred(weights * nearest[..., None], 1.5)[..., 0] * weights[..., 0] * nearest
        seed = features[np.unravel_index(unexplained.argmax(), nearest.shape)]
        likeness.append(1 / (1 + ((features - seed) ** 2).mean(axis=2) / MATERIAL_WIDTH**2) ** 2)
        nearest = np.minimum(nearest, 1 - likeness[-1])
    stacked = np.dstack(likeness)
    return stacked / (stacked.sum(axis=2, keepdims=True) + 0.02)


def mended(copy: WorkingCopy, matte: np.ndarray, field: np.ndarray) -> np.ndarray:
    """`field`, changed to close the steps in colour and contrast that it leaves along the edges.

    Each step is carried inwards only over the material on which it was measured.
    """
    sides, after = Sides.of(matte, copy.valid), relit_copy(copy.rgb, matte, field)
    weights = sides.crossings(copy.rgb, after)
    if not weights.any():
        return field
    grey = after.mean(axis=2, keepdims=True)
    # Each side is compared with its own surroundings, or a step would count as texture.
    shaded, lit = (
        blurred(np.dstack([grey * s[..., None], s]), 2) for s in (sides.shaded, sides.lit)
    )
    around = np.where(matte[..., None] > 0.5, shaded, lit)
    roughness = np.abs(grey - around[..., :1] / (around[..., 1:] + 1e-6))
    inner, outer = sides.means(np.dstack([after, roughness]))
    floors = np.array([BLACK_LEVEL] * 3 + [TEXTURE_FLOOR], np.float32)
    steps = np.log((outer + floors) / (inner + floors))
    weights = consensus(steps[..., :3], weights, TOLERANCE, PRIOR)

    colours = np.where(weights > 0, inner[..., :3], resize(after, sides.grid))
    materials = np.moveaxis(memberships(colours, weights), 2, 0)[..., None]
    sums = np.sum([each * spread_sums(steps, weights * each) for each in materials], axis=0)
    change = blurred(sums[..., :-1] / (sums[..., -1:] + PRIOR), 1)

    inside = resize(np.dstack([after * sides.shaded[..., None], sides.shaded]), sides.grid)
    inside = blurred(inside, 1.5)
    level = (inside[..., :3] + 1e-4 * colours) / (inside[..., 3:] + 1e-4)
    brighter = change[..., :3].mean(axis=2, keepdims=True)
    sharper = change[..., 3:] - brighter
    sharper = CONTRAST_SHARE * (sharper - sharper.clip(-LIKE_CONTRAST, LIKE_CONTRAST))
    slope = np.exp(brighter + sharper.clip(-MOST_CONTRAST_CHANGE, MOST_CONTRAST_CHANGE))
    wanted = (level + BLACK_LEVEL) * np.exp(change[..., :3]) - BLACK_LEVEL
    shape = field.shape[1], field.shape[2]
    return _followed_by(
        field, *(resize(x, shape) for x in (level, wanted, slope * np.ones(3, "f4")))
    )


def _followed_by(
    field: np.ndarray, level: np.ndarray, wanted: np.ndarray, slope: np.ndarray
) -> np.ndarray:
    """The field whose umbra turns `level` into `wanted`, with its contrast times `slope`."""
    level, wanted, slope = map(backend.to_planes, (level, wanted, slope))
    gain, pedestal = np.exp(field[ATTENUATION] / GAMMA), field[PEDESTAL]
    shaded = (level + pedestal) / gain - pedestal
    new_gain = np.maximum(gain * slope, np.minimum(gain, LEAST_GAIN))
    offset = wanted - new_gain * shaded
    has_gain = new_gain > LEAST_GAIN
    result = field.copy()
    result[ATTENUATION] = GAMMA * np.log(new_gain)
    result[PEDESTAL] = np.where(has_gain, offset / np.maximum(new_gain - 1, 1e-3), pedestal).clip(
        *PEDESTALS
    )
    return result
