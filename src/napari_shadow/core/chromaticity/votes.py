"""Beyond the paper: shadow edges vote on the pixels of their material.

The paper's energy finds a shadow only if most of its outline is an illuminant discontinuity. But
any stretch of shadow edge tells which brightness separates shade from light on that material,
and the invariant tells which other pixels are of that material.
"""

import numpy as np
from scipy import ndimage

from napari_shadow.core.chromaticity import space
from napari_shadow.core.chromaticity.edges import Edges, Filtered, grid_pairs

CELLS = 8  # across the photo
MATERIALS = 64
MATERIAL_WIDTH = 0.04  # of the invariant
DISTANT_VOTES = 0.12  # what votes from anywhere in the photo count, beside nearby ones
HALF_TRUSTED = 2e-4  # the support at which a vote counts half
VOTE_COST = 0.18  # per pixel, in the units of β
LEAST_SHIFT = 0.03  # a much smaller change of hue has no direction to speak of
SHARP = 0.33
ALIGNED = 0.6
OBJECT_OUTLINE = 0.9


def shadow_cost(
    filtered: Filtered, edges: Edges, discontinuity: np.ndarray, angle: float, beta: float
) -> np.ndarray:
    """What it costs to call each pixel shadow. With no votes it is slightly positive."""
    shape = filtered.level.shape
    # An edge votes if its D is above β, and the material is the same on both sides.
    crossing = space.invariant(edges.shift, angle) / (0.06 + 0.09 * edges.step)
    weights = 0.5 + 0.5 * np.tanh((discontinuity - beta - 0.06) / 0.14)
    weights = weights * np.exp(-(crossing**2) / 2) * edges.contrast**2 / sum(shape)
    materials = space.invariant(filtered.chromaticity, angle)
    centre = np.median(materials[filtered.valid]) if filtered.valid.any() else 0

    def places(pixels: np.ndarray, material: np.ndarray) -> np.ndarray:
        y, x = np.divmod(pixels, shape[1])
        depth = np.clip((material - centre) / MATERIAL_WIDTH + MATERIALS / 2, 0, MATERIALS - 1)
        return np.stack([y * (CELLS - 1) / shape[0], x * (CELLS - 1) / shape[1], depth])

    size = (CELLS, CELLS, MATERIALS)
    voters = places(grid_pairs(shape)[edges.index, 0], space.invariant(edges.chromaticity, angle))
    cells = np.ravel_multi_index(tuple(np.rint(voters).astype(np.intp)), size)
    pixels = places(np.arange(materials.size), materials.ravel())

    def gather(values: np.ndarray) -> np.ndarray:
        grid = np.bincount(cells, values, np.prod(size)).reshape(size).astype(float)
        grid = ndimage.gaussian_filter1d(grid, 1, axis=2, mode="constant")
        grid = grid + 0.02 * ndimage.gaussian_filter1d(grid, 4, axis=2, mode="constant")
        near = ndimage.gaussian_filter(grid, (1.2, 1.2, 0))
        grid = near + DISTANT_VOTES * grid.mean(axis=(0, 1))
        return ndimage.map_coordinates(grid, pixels, order=1).reshape(shape)

    support = gather(weights)
    boundary = gather(weights * edges.level) / (support + 1e-12)
    darker = np.tanh(6 * (boundary - filtered.level + 0.04))
    trust = support / (support + HALF_TRUSTED)
    return VOTE_COST * (0.01 + 0.1 * (1 - trust) - trust * darker)


def drop_objects(labels: np.ndarray, edges: Edges, angle: float, painted: np.ndarray) -> np.ndarray:
    """Votes also reach dark objects of a shadow's hue, whose outlines are sharp and unaligned."""
    parts, count = ndimage.label(labels)
    sides = parts.ravel()[grid_pairs(labels.shape)]
    on_outline = sides[:, 0] != sides[:, 1]
    like_object = np.zeros(len(sides))
    like_object[edges.index] = (edges.sharpness > SHARP) & (
        edges.cosine(angle, LEAST_SHIFT) < ALIGNED
    )
    owners = sides[on_outline].max(axis=1)
    against = np.bincount(owners, like_object[on_outline], count + 1)
    against[parts[painted]] = 0
    return labels & (against <= OBJECT_OUTLINE * np.bincount(owners, minlength=count + 1))[parts]
