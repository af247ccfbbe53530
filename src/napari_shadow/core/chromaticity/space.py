"""Log-chromaticity, (log R/G, log B/G), and the illuminant direction in it.

Angles are in degrees from the log R/G axis, and point from shade to light.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads ndimage at its first use

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError

DARKEST, BRIGHTEST = 3 / 255, 253 / 255  # ratios of black or clipped channels mean nothing
ANGLES = np.arange(-135.0, 45.0)
# Warmer light has more red and less blue, whatever the camera, so the direction is in one quadrant.
DAYLIGHT = (ANGLES > -90) & (ANGLES < 0)
TYPICAL_ANGLE = -55.0
PRIOR_SPREAD = 40.0  # degrees from it that cost one nat
ENTROPY_SAMPLES = 4000
BIN_WIDTH = 0.01
BINS = 512
LEAST_SHIFT = 0.02
# From (log R/G, log B/G) to a plane where every direction has the same sensor noise.
_TO_ISOTROPIC = np.array([[2, -1], [0, 3**0.5]]) / 6**0.5


def log_chromaticity(srgb: np.ndarray) -> np.ndarray:
    logs = np.log(colour.to_linear(np.maximum(srgb, DARKEST)))
    return logs[..., ::2] - logs[..., 1:2]


def is_measurable(srgb: np.ndarray) -> np.ndarray:
    inside = (srgb > DARKEST) & (srgb < BRIGHTEST)
    return inside[..., 0] & inside[..., 1] & inside[..., 2]


def direction(angle: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(np.radians(angle)), np.sin(np.radians(angle))]).astype(np.float32)


def invariant(chromaticity: np.ndarray, angle: float) -> np.ndarray:
    """The projection across the illuminant direction, which shadows leave unchanged."""
    return chromaticity @ direction(angle + 90)


@dataclass(frozen=True)
class Scatter:
    points: np.ndarray  # N x 2
    colours: np.ndarray
    entropies: np.ndarray  # of the invariant, for each of ANGLES as the illuminant direction

    def best_angle(self) -> float:
        """Least entropy. JPEGs give a shallow minimum, which a weak pull to daylight steadies."""
        cost = self.entropies + ((ANGLES - TYPICAL_ANGLE) / PRIOR_SPREAD) ** 2
        return float(ANGLES[DAYLIGHT][np.argmin(cost[DAYLIGHT])])


def sample_scatter(srgb: np.ndarray, usable: np.ndarray) -> Scatter:
    colours = srgb[usable]
    colours = colours[np.random.default_rng(0).permutation(len(colours))[:ENTROPY_SAMPLES]]
    points = log_chromaticity(colours)
    return Scatter(points, colours, projection_entropies(points))


def projection_entropies(points: np.ndarray) -> np.ndarray:
    """Finlayson, Drew and Lu (2004), with one bin width for all angles."""
    if not len(points):
        return np.zeros(len(ANGLES))
    along = _TO_ISOTROPIC @ direction(ANGLES)
    across = np.stack([-along[1], along[0]]) / np.hypot(*along)
    projected = (points - np.median(points, axis=0)) @ _TO_ISOTROPIC.T @ across
    bins = np.clip(projected / BIN_WIDTH + BINS / 2, 0, BINS - 1).astype(np.intp)
    counts = np.bincount((bins + BINS * np.arange(len(ANGLES))).ravel(), None, BINS * len(ANGLES))
    shares = scipy.ndimage.gaussian_filter1d(counts.reshape(-1, BINS) / len(points), 1.0)
    return -(shares * np.log(shares + 1e-12)).sum(axis=1)


def calibrate(shaded: np.ndarray, lit: np.ndarray) -> float:
    """The direction from shaded to lit sRGB pixels of one surface."""
    if shaded.shape[1] == 1:
        raise ShadowError("Calibration needs colour, and this photo is greyscale.")
    shaded, lit = (pixels[is_measurable(pixels)] for pixels in (shaded, lit))
    if not len(shaded) or not len(lit):
        raise ShadowError(
            "Calibration needs a shaded and a lit patch of one surface, neither black nor clipped."
        )
    start, end = (log_chromaticity(pixels.mean(axis=0)) for pixels in (shaded, lit))
    red, blue = end - start
    if np.hypot(red, blue) < LEAST_SHIFT:
        raise ShadowError("The two patches have the same hue, so they give no direction.")
    return float(np.degrees(np.arctan2(blue, red)))
