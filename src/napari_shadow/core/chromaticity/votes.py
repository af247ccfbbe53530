"""Beyond the paper: shadow edges vote on the pixels of their material.

The paper's energy finds a shadow only if most of its outline is an illuminant discontinuity. But
any stretch of shadow edge tells which brightness separates shade from light on that material,
and the invariant tells which other pixels are of that material.
"""

import numpy as np
import scipy  # which loads ndimage at its first use

from napari_shadow.core.chromaticity import space
from napari_shadow.core.chromaticity.edges import Edges, Filtered, grid_pairs

# The numbers below were chosen on training photos and rendered scenes. Levels are log intensities.
# Which edges vote.
VOTING_MARGIN = 0.06  # an edge whose D is this far above β has half a vote
VOTING_SOFTNESS = 0.14  # of that threshold, because D is noisy
INVARIANT_NOISE = 0.06  # how much the invariant differs across any edge within one material
INVARIANT_DRIFT = 0.09  # more per unit of step, because real sensors are not narrow-band
# How far votes reach, on a grid of places and materials.
CELLS = 8  # across the photo
NEARBY_CELLS = 1.2
DISTANT_VOTES = 0.12  # what votes from anywhere in the photo count, beside nearby ones
MATERIALS = 64
MATERIAL_WIDTH = 0.04  # of the invariant
SAME_MATERIAL, SIMILAR_MATERIAL = 1, 4  # in those widths
SIMILAR_VOTES = 0.02  # enough to decide only where a material has no votes of its own
# What votes cost.
VOTE_COST = 0.18  # per pixel, in the units of β
HALF_TRUSTED = 2e-4  # the support at which a vote counts half
PENUMBRA_MARGIN = 0.04  # a pixel this far above an edge's middle level is still half shadow
LEVEL_SOFTNESS = 1 / 6  # a pixel this far from that level gets three quarters of a full vote
LIT_LEANING = 0.01  # of a full vote, so that ties go to lit
UNSUPPORTED_LEANING = 0.1  # of a full vote, where no edge speaks for the material
# When the votes have taken the background for shadow.
MOST_OF_THE_PHOTO = 2 / 3  # few photos have more real shade
DARK_MEDIAN = 0.2  # standard deviations below the mean level; real shade that large is darker
EVEN_LEVELS, EVEN_SHARE = 0.12, 0.45  # a background has this share this near the median level
BACKGROUND_MARGIN = 0.05  # an edge this far below the median level leads down from the background
LEAST_DISSENT = 0.05  # the share of the votes that such edges must hold
# What an object's outline looks like.
LEAST_SHIFT = 0.03  # a much smaller change of hue has no direction to speak of
SHARP = 0.33  # the share of its step that an edge takes in one pixel; penumbrae take less
ALIGNED = 0.6  # the least Q of a shadow's edge
OBJECT_OUTLINE = 0.9  # a shadow touches its caster, so only a nearly whole outline counts


def shadow_cost(
    filtered: Filtered, edges: Edges, discontinuity: np.ndarray, angle: float, beta: float
) -> np.ndarray:
    """What it costs to call each pixel shadow. With no votes it is slightly positive."""
    weights = _vote_weights(edges, discontinuity, angle, beta)
    cost = _vote(filtered, edges, weights, angle)
    below = _edges_below_background(filtered, edges, weights, cost < 0)
    return cost if below is None else _vote(filtered, edges, weights * below, angle)


def _vote_weights(edges: Edges, discontinuity: np.ndarray, angle: float, beta: float) -> np.ndarray:
    """An edge votes if its D is above β, and the material is the same on both sides."""
    tolerance = INVARIANT_NOISE + INVARIANT_DRIFT * edges.step
    same_material = np.exp(-((space.invariant(edges.shift, angle) / tolerance) ** 2) / 2)
    above_beta = 0.5 + 0.5 * np.tanh((discontinuity - beta - VOTING_MARGIN) / VOTING_SOFTNESS)
    return above_beta * same_material * edges.contrast**2


def _vote(filtered: Filtered, edges: Edges, weights: np.ndarray, angle: float) -> np.ndarray:
    """Negative for a pixel darker than the middle level of its material's edges."""
    shape = filtered.level.shape
    materials = space.invariant(filtered.chromaticity, angle)
    centre = np.median(materials[filtered.valid]) if filtered.valid.any() else 0

    def places(pixels: np.ndarray, material: np.ndarray) -> np.ndarray:
        y, x = np.divmod(pixels, shape[1])
        band = np.clip((material - centre) / MATERIAL_WIDTH + MATERIALS / 2, 0, MATERIALS - 1)
        return np.stack([y * (CELLS - 1) / shape[0], x * (CELLS - 1) / shape[1], band])

    size = (CELLS, CELLS, MATERIALS)
    voters = places(grid_pairs(shape)[edges.index, 0], space.invariant(edges.chromaticity, angle))
    cells = np.ravel_multi_index(tuple(np.rint(voters).astype(np.intp)), size)
    pixels = places(np.arange(materials.size), materials.ravel())

    def gather(values: np.ndarray) -> np.ndarray:
        grid = np.bincount(cells, values, np.prod(size)).reshape(size) / sum(shape)
        grid = scipy.ndimage.gaussian_filter1d(grid, SAME_MATERIAL, axis=2, mode="constant")
        similar = scipy.ndimage.gaussian_filter1d(grid, SIMILAR_MATERIAL, axis=2, mode="constant")
        grid = grid + SIMILAR_VOTES * similar
        near = scipy.ndimage.gaussian_filter(grid, (NEARBY_CELLS, NEARBY_CELLS, 0))
        grid = near + DISTANT_VOTES * grid.mean(axis=(0, 1))
        return scipy.ndimage.map_coordinates(grid, pixels, order=1).reshape(shape)

    support = gather(weights)
    boundary = gather(weights * edges.level) / (support + 1e-12)
    darker = np.tanh((boundary + PENUMBRA_MARGIN - filtered.level) / LEVEL_SOFTNESS)
    trust = support / (support + HALF_TRUSTED)
    return VOTE_COST * (LIT_LEANING + UNSUPPORTED_LEANING * (1 - trust) - trust * darker)


def _edges_below_background(
    filtered: Filtered, edges: Edges, weights: np.ndarray, voted_shadow: np.ndarray
) -> np.ndarray | None:
    """The only edges that may vote, if a bright object has voted its background into shadow.

    An edge says only which side is darker, and the photo's frame is an outline that costs nothing,
    so all that surrounds a bright object can pass for shadow. Then most of the photo is voted
    shadow although it is even and not dark, and other edges lead down from it into the real shadow.
    """
    levels = filtered.level[filtered.valid]
    if np.count_nonzero(voted_shadow & filtered.valid) <= MOST_OF_THE_PHOTO * len(levels):
        return None
    median = np.median(levels)
    is_dark = median < levels.mean() - DARK_MEDIAN * levels.std()
    is_even = np.mean(np.abs(levels - median) < EVEN_LEVELS) > EVEN_SHARE
    below = edges.level < median - BACKGROUND_MARGIN
    dissent = weights[below].sum() > LEAST_DISSENT * weights.sum()
    return below if is_even and dissent and not is_dark else None


def drop_objects(labels: np.ndarray, edges: Edges, angle: float, painted: np.ndarray) -> np.ndarray:
    """Votes also reach dark objects of a shadow's hue, whose outlines are sharp and unaligned."""
    parts, count = scipy.ndimage.label(labels)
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
