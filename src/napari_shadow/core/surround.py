"""The plain black or white around a padded photo, a fisheye's circle or a map with no alpha.

It is told from a crushed shadow or a blank page by its place and its rim: it fills corners,
and ends in a sharp step all round one solid picture.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from napari_shadow.core.tone import Tone

# One black corner will do, as on a tile at a survey's edge. Two white ones may be a blown sky.
LEAST_WHITE_CORNERS = 3
LEAST_PICTURE, LEAST_SURROUND = 0.15, 0.01  # of the frame
LEAST_SOLIDITY = 0.7  # the picture's area against its convex hull's
LEAST_SHARP_RIM = 0.85
LEAST_DETAIL = 0.008  # the spread of its values; a flat patch on white is a drawing or a shadow
PURE = 0.5 / 255
# How far the surround may be from its colour, the least step at its rim, and the pixels that the
# step may take: first as stored without loss, and then with the ringing of JPEG.
ROUGHNESSES = ((PURE, 8 / 255, 1), (28 / 255, 40 / 255, 2))
RINGING_REACH = 10  # pixels


@dataclass(frozen=True)
class Surround:
    value: float
    tolerance: float
    zone: np.ndarray  # where it may lie, on a reduced copy of the picture
    part: tuple[float, float, float, float] = (0, 0, 1, 1)  # top, left, bottom, right, as shares

    def within(self, window: tuple[slice, slice], shape: tuple[int, int]) -> Surround:
        """For one window of a picture of `shape`."""
        (rows, columns), (height, width) = window, shape
        top, left = rows.start / height, columns.start / width
        return replace(self, part=(top, left, rows.stop / height, columns.stop / width))

    def covers(self, pixels: np.ndarray) -> np.ndarray:
        rows, columns = (
            (start + (stop - start) * (np.arange(count) + 0.5) / count) * side
            for start, stop, count, side in zip(
                self.part[:2], self.part[2:], pixels.shape, self.zone.shape, strict=False
            )
        )
        found = self.zone.take(rows.astype(int), 0, mode="clip").take(
            columns.astype(int), 1, mode="clip"
        )
        for band in np.moveaxis(pixels, 2, 0):
            found &= (band >= self.value - self.tolerance) & (band <= self.value + self.tolerance)
        return found


def corner_value(corners: np.ndarray) -> float | None:
    """The value that a surround could have, going by a picture's 4 x channels corner pixels."""
    for value in np.unique(corners):
        count = np.count_nonzero((corners == value).all(axis=1))
        if count >= (LEAST_WHITE_CORNERS if value else 1):
            return float(value)
    return None


def find_surround(
    sample: np.ndarray, valid: np.ndarray | None, tone: Tone, stride: int
) -> Surround | None:
    """`sample` is H x W x channels, of every `stride`th pixel of the picture."""
    corners = np.s_[[0, 0, -1, -1], [0, -1, 0, -1]]
    value = corner_value(sample[corners])
    if value is None or 0 < value < tone.white or (valid is not None and not valid[corners].all()):
        return None
    scale = tone.white - tone.black
    distance = np.abs(sample.astype(np.float32) - np.float32(value)).max(axis=2) / scale
    _, parts = cv2.connectedComponents((distance <= PURE).view(np.uint8), connectivity=4)
    at_edge = np.unique(np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]]))
    pure = np.isin(parts, at_edge[at_edge > 0])
    for tolerance, step, width in ROUGHNESSES:
        outside = pure
        if tolerance > PURE:
            outside = _grown(pure, -(-RINGING_REACH // stride)) & (distance <= tolerance)
        if _frames_a_picture(outside, distance, step, width):
            return Surround(value, tolerance * scale, _grown(outside, 1))
    return None


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)


def _frames_a_picture(outside: np.ndarray, distance: np.ndarray, step: float, width: int) -> bool:
    inside = ~outside
    if (
        not LEAST_PICTURE <= inside.mean() <= 1 - LEAST_SURROUND
        or distance[inside].std() < LEAST_DETAIL
    ):
        return False
    hull = cv2.convexHull(cv2.findNonZero(inside.view(np.uint8)))
    rim = _grown(outside, width) & ~_grown(outside, width - 1)
    is_solid = np.count_nonzero(inside) >= LEAST_SOLIDITY * cv2.contourArea(hull)
    # Print on paper is mostly paper, wherever its margins end.
    is_filled = np.mean(distance[inside] <= PURE) < 1 - LEAST_SOLIDITY
    return bool(
        is_solid and is_filled and rim.any() and np.mean(distance[rim] > step) > LEAST_SHARP_RIM
    )
