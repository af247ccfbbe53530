"""Carrying the matte up to the photo's size with a small network, only along the shadows' edges."""

import math

import cv2
import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.networks import run_network
from napari_shadow.core.photo import resize, shape_for_area
from napari_shadow.core.threads import map_in_threads
from napari_shadow.core.tiling import Window, enlarge, tiles

LARGEST_AREA = 1_200_000  # beyond it, a guided filter adds the rest of the detail
LARGEST_STEP = 3.0
SMALLEST_STEP = 1.25
MULTIPLE = 4  # of the network's sides
MARGIN = 12
SETTLED = 4.0  # a logit that is further from 0 is not on an edge


def larger_sizes(shape: tuple[int, int], photo_shape: tuple[int, int]) -> list[tuple[int, int]]:
    """The sizes at which the edges are followed after `shape`, in equal steps."""
    last = shape_for_area(photo_shape, LARGEST_AREA)
    factor = math.sqrt(last[0] * last[1] / (shape[0] * shape[1]))
    steps = 0 if factor < SMALLEST_STEP else math.ceil(math.log(factor, LARGEST_STEP))
    areas = (last[0] * last[1] / factor ** (2 * left / steps) for left in range(steps - 1, 0, -1))
    return [*(shape_for_area(last, round(area)) for area in areas), last][:steps]


def follow_edges(
    network: np.ndarray, device: Device, rgb: np.ndarray, logits: np.ndarray, field: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The matte's logits and the trim at the size of `rgb`, from smaller logits."""
    shape = rgb.shape[0], rgb.shape[1]
    square = np.ones((3, 3), np.uint8)
    unsettled = (cv2.dilate(logits, square) > -SETTLED) & (cv2.erode(logits, square) < SETTLED)
    # The network's say fades out with this, so that a skipped tile leaves no seam.
    need = resize(cv2.blur(unsettled.astype(np.float32), (3, 3)), shape)
    enlarged = resize(logits, shape)
    result, trim = enlarged.copy(), np.zeros((3, *shape), np.float32)

    def follow(tile: Window) -> None:
        left, top, width, height = cv2.boundingRect((need[tile] > 0).view(np.uint8))
        if not width:
            return
        top, left = tile[0].start + top, tile[1].start + left
        core = np.s_[top : top + height, left : left + width]
        rows, columns = (_with_margin(span, side) for span, side in zip(core, shape, strict=True))
        window = rows, columns
        inputs = {
            "image": rgb[window],
            "logits": enlarged[window][..., None],
            "field": np.moveaxis(enlarge(field, shape, window), 0, 2),
        }
        outputs = run_network(network, device, **{k: _padded(v) for k, v in inputs.items()})
        top, left = top - rows.start, left - columns.start
        kept = np.s_[top : top + height, left : left + width]
        result[core] += need[core] * outputs["change"][kept][..., 0]
        trim[:, *core] = need[core] * np.moveaxis(outputs["trim"][kept], 2, 0)

    map_in_threads(follow, tiles(shape))  # the same tiles on any device, and so the same answer
    return result, trim


def _with_margin(span: slice, side: int) -> slice:
    """On the network's own grid, so that a pixel's answer does not depend on its tile."""
    start, stop = (span.start - MARGIN) // MULTIPLE, -(-(span.stop + MARGIN) // MULTIPLE)
    return slice(max(0, start * MULTIPLE), min(side, stop * MULTIPLE))


def _padded(image: np.ndarray) -> np.ndarray:
    rows, columns = (max(-side % MULTIPLE, 3 * MULTIPLE - side) for side in image.shape[:2])
    return np.pad(image, [(0, rows), (0, columns), (0, 0)], "edge") if rows or columns else image
