"""A second look at a large photo, tile by tile, for shadows too small to see in the whole."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import CloseUp
from napari_shadow.core.photo import Window
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.upsampling import box
from napari_shadow.core.windows import ViewGrid, scaled, whole_of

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
    half = rgb.shape[0] // 2, rgb.shape[1] // 2
    grid, seen = ViewGrid(half, (tile[0] // 2, tile[1] // 2), OVERLAP // 2), []
    for done, view in enumerate(views := grid.views()):
        yield Progress("Looking closer", (done + 1) / (len(views) + 1))
        seen.append(look(rgb[scaled(view, 2)]))

    def values(name: str, view: Window) -> np.ndarray:
        return seen[views.index(view)][name]

    return {name: grid.blend(whole_of(half), partial(values, name)) for name in seen[0]}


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
