"""Edges of the mean-shift filtered photo, and the block means on their two sides (section 3)."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.chromaticity import space
from napari_shadow.core.photo import WorkingCopy

SPATIAL_RADIUS = 3
COLOUR_RADIUS = 14
BLOCK = 11
GAP = 1  # pixels skipped on each side, which a diffuse edge mixes
LEAST_STEP = 0.12  # in log intensity between the blocks
LEAST_LOCAL_SHARE = 0.08  # of that step, between the two pixels themselves
FULL_STEP = 0.7  # the step at which R reaches 1
BLACK_LEVEL = 0.02
SOFT = 0.3  # an edge that falls by less than this share per pixel is a penumbra


@dataclass(frozen=True)
class Filtered:
    rgb: np.ndarray
    level: np.ndarray  # log intensity
    raw_level: np.ndarray  # before filtering, which sharpens soft edges
    chromaticity: np.ndarray
    usable: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True)
class Edges:
    """The pairs of 4-neighbours that lie on an edge, each oriented from dark to bright."""

    index: np.ndarray  # into `grid_pairs`
    first_is_darker: np.ndarray
    step: np.ndarray  # in log intensity
    shift: np.ndarray  # in log-chromaticity; 0 where a block has no usable pixel
    level: np.ndarray  # halfway between the blocks
    chromaticity: np.ndarray
    sharpness: np.ndarray  # the steepest change from one pixel to the next, as a share of the step

    def cosine(self, angle: float, noise: float = 1e-6) -> np.ndarray:
        """The paper's Q."""
        return self.shift @ space.direction(angle) / (np.hypot(*self.shift.T) + noise)

    @property
    def contrast(self) -> np.ndarray:
        """The paper's R, scaled to 0..1."""
        return np.minimum(self.step / FULL_STEP, 1)

    @property
    def penumbra(self) -> np.ndarray:
        """Beyond the paper: 1 for a soft edge that keeps its hue, and -1 for any other.

        Indoors a shadow is lit by the same lamp, bounced, so it shows no illuminant direction.
        """
        soft = 0.5 + 0.5 * np.tanh((SOFT - self.sharpness) / 0.05)
        hue_change = np.hypot(*self.shift.T) / (0.08 + 0.5 * self.step)
        return 2 * soft * np.exp(-(hue_change**2) / 2) - 1

    def discontinuity(self, angle: float, weight: float, form: str) -> np.ndarray:
        """The paper's D."""
        colour_term = self.cosine(angle)
        if form == "extended":
            colour_term = np.maximum(colour_term, self.penumbra)
        return weight * colour_term + (1 - weight) * self.contrast


def mean_shift_filter(copy: WorkingCopy) -> Filtered:
    pixels = np.rint(copy.rgb * 255).astype(np.uint8)
    smooth = cv2.pyrMeanShiftFiltering(pixels, SPATIAL_RADIUS, COLOUR_RADIUS, maxLevel=0)
    rgb = smooth.astype(np.float32) / 255
    level, raw = (np.log(colour.luma(x) + np.float32(BLACK_LEVEL)) for x in (rgb, copy.rgb))
    usable = space.is_measurable(rgb) & copy.valid
    return Filtered(rgb, level, raw, space.log_chromaticity(rgb), usable, copy.valid)


@lru_cache(maxsize=2)
def grid_pairs(shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel with the one below it, then each with the one to its right."""
    pixels = np.arange(shape[0] * shape[1]).reshape(shape)
    first = np.concatenate([pixels[:-1].ravel(), pixels[:, :-1].ravel()])
    return np.stack([first, np.concatenate([pixels[1:].ravel(), pixels[:, 1:].ravel()])], axis=1)


def find_edges(filtered: Filtered) -> Edges:
    usable = filtered.usable.astype(np.float32)
    sums = cv2.blur(
        np.dstack([filtered.level, filtered.chromaticity * usable[..., None], usable]), (BLOCK,) * 2
    )
    blocks = sums.copy()
    blocks[..., 1:3] /= np.maximum(sums[..., 3:], 1e-3)
    reach, sides = BLOCK // 2 + GAP, []
    for offset in (-reach, reach + 1):
        shifted = [
            np.take(blocks, np.arange(size - 1) + offset, axis, mode="clip").reshape(-1, 4)
            for axis, size in enumerate(usable.shape)
        ]
        sides.append(np.concatenate(shifted))
    before, after = sides
    step = after[:, 0] - before[:, 0]
    first, second = grid_pairs(usable.shape).T
    # The blocks differ for some way around an edge; the edge is where the pixels do too.
    smooth = cv2.GaussianBlur(filtered.level, (0, 0), 0.8).ravel()
    local = (smooth[second] - smooth[first]) * np.sign(step)
    valid = filtered.valid.ravel()
    on_edge = (np.abs(step) > LEAST_STEP) & (local > LEAST_LOCAL_SHARE * np.abs(step))
    index = np.flatnonzero(on_edge & valid[first] & valid[second])
    before, after, step = before[index], after[index], step[index]
    measured = np.minimum(before[:, 3], after[:, 3]) > 0.1
    shift = (after - before)[:, 1:3] * (np.sign(step) * measured)[:, None]
    shares = np.stack([before[:, 3:], after[:, 3:]]) > 0.1
    hue = (before[:, 1:3] * shares[0] + after[:, 1:3] * shares[1]) / np.maximum(shares.sum(0), 1)
    sharpness = _sharpness(filtered.raw_level).ravel()[first[index]]
    level = (before + after)[:, 0] / 2
    return Edges(index, step > 0, np.abs(step), shift, level, hue, sharpness)


def _sharpness(level: np.ndarray) -> np.ndarray:
    across, down = (cv2.Sobel(level, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    steepest = cv2.dilate(np.hypot(across, down), np.ones((5, 5), np.uint8))
    span = cv2.morphologyEx(cv2.blur(level, (3, 3)), cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))
    return steepest / (span + 1e-6)
