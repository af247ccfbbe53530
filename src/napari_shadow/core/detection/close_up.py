"""A second look at a large photo, tile by tile, for shadows too small to see in the whole."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product

import numpy as np

from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import CloseUp
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.tiling import feather
from napari_shadow.core.upsampling import box

OVERLAP = 48
DETAIL_RADIUS = 12
Maps = dict[str, np.ndarray]


def tiles_across(shape: tuple[int, int], tile: tuple[int, int], plan: CloseUp) -> int:
    reduction = min(shape[0] / tile[0], shape[1] / tile[1]) / plan.least_reduction
    return int(np.clip(round(reduction), 1, plan.most_across)) if min(tile) > 2 * OVERLAP else 1


def tiled_shape(tile: tuple[int, int], across: int) -> tuple[int, int]:
    return across * (tile[0] - OVERLAP) + OVERLAP, across * (tile[1] - OVERLAP) + OVERLAP


def tiled_maps(
    rgb: np.ndarray, tile: tuple[int, int], look: Callable[[np.ndarray], Maps]
) -> Work[Maps]:
    """What `look` gives for overlapping tiles, feathered together, at half the size of `rgb`."""
    totals = np.zeros((rgb.shape[0] // 2, rgb.shape[1] // 2), np.float32)
    sums: Maps = defaultdict(lambda: np.zeros_like(totals))
    weights = feather((tile[0] // 2, tile[1] // 2), OVERLAP // 2)
    starts = (range(0, rgb.shape[a] - OVERLAP, tile[a] - OVERLAP) for a in (0, 1))
    corners = list(product(*starts))
    for done, (top, left) in enumerate(corners):
        yield Progress("Looking closer", (done + 1) / (len(corners) + 1))
        window = np.s_[top // 2 : (top + tile[0]) // 2, left // 2 : (left + tile[1]) // 2]
        for name, values in look(rgb[top : top + tile[0], left : left + tile[1]]).items():
            sums[name][window] += weights * values
        totals[window] += weights
    return {name: values / totals for name, values in sums.items()}


def combine(whole: np.ndarray, close: np.ndarray, plan: CloseUp) -> np.ndarray:
    """Logits from both looks.

    A tile inside a large shadow sees no light to compare with, so where the whole view is sure,
    tiles add only detail. Where it is in doubt, as over a landscape, they count equally. The
    whole view misses small shadows, so the tiles count for more where they find any.
    """
    seen = expit(whole)
    doubt = float((seen * (1 - seen)).sum() / (seen.sum() + 1e-6))
    share = min(max((doubt - plan.sure) / (plan.doubtful - plan.sure), 0.0), 1.0)
    detailed = expit(close + box(box(whole - close, DETAIL_RADIUS), DETAIL_RADIUS))
    blend = (1 - share) * detailed + share * (seen + expit(close)) / 2
    blend += plan.boldness * np.maximum(expit(close) - blend, 0)
    return logit(np.clip(blend, 1e-5, 1 - 1e-5))
