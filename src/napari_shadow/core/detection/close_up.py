"""A second look at a large photo, tile by tile, for shadows too small to see in the whole."""

from itertools import product

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.networks import run_network
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.tiling import feather
from napari_shadow.core.upsampling import box

OVERLAP = 48
MOST_TILES_ACROSS = 4
LEAST_REDUCTION = 1.6  # tiles are never looked at much nearer than this
DETAIL_RADIUS = 12
SURE, DOUBTFUL = 0.12, 0.3


def tiles_across(shape: tuple[int, int], tile: tuple[int, int]) -> int:
    reduction = min(shape[0] / tile[0], shape[1] / tile[1]) / LEAST_REDUCTION
    return int(np.clip(round(reduction), 1, MOST_TILES_ACROSS)) if min(tile) > 2 * OVERLAP else 1


def tiled_shape(tile: tuple[int, int], across: int) -> tuple[int, int]:
    return across * (tile[0] - OVERLAP) + OVERLAP, across * (tile[1] - OVERLAP) + OVERLAP


def tiled_logits(
    rgb: np.ndarray, network: np.ndarray, tile: tuple[int, int], device: Device
) -> Work[np.ndarray]:
    """The network's output for overlapping tiles, feathered together, at half the size of `rgb`."""
    sums, totals = np.zeros((2, rgb.shape[0] // 2, rgb.shape[1] // 2), np.float32)
    weights = feather((tile[0] // 2, tile[1] // 2), OVERLAP // 2)
    starts = (range(0, rgb.shape[a] - OVERLAP, tile[a] - OVERLAP) for a in (0, 1))
    corners = list(product(*starts))
    for done, (top, left) in enumerate(corners):
        yield Progress("Looking closer", (done + 1) / (len(corners) + 1))
        window = np.s_[top // 2 : (top + tile[0]) // 2, left // 2 : (left + tile[1]) // 2]
        raw = run_network(network, device, image=rgb[top : top + tile[0], left : left + tile[1]])[0]
        sums[window] += weights * raw[..., 0]
        totals[window] += weights
    return sums / totals


def combine(whole: np.ndarray, close: np.ndarray) -> np.ndarray:
    """Logits from both looks.

    A tile inside a large shadow sees no light to compare with, so where the whole view is sure,
    tiles add only detail. Where it is in doubt, as over a landscape, they count equally.
    """
    seen = expit(whole)
    doubt = float((seen * (1 - seen)).sum() / (seen.sum() + 1e-6))
    share = min(max((doubt - SURE) / (DOUBTFUL - SURE), 0.0), 1.0)
    detailed = expit(close + box(box(whole - close, DETAIL_RADIUS), DETAIL_RADIUS))
    blend = (1 - share) * detailed + share * (seen + expit(close)) / 2
    return logit(np.clip(blend, 1e-5, 1 - 1e-5))
