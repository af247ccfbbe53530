"""Beyond the paper: each region compared with the photo, its surroundings and its neighbours.

A shadow is dark relative to lit pixels of its material, which a region's own histograms cannot say.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.regions.graph import Regions, quantise
from napari_shadow.core.regions.segmentation import Segmentation

SIZE = 32
RELATIVE_BINS = 21
RELATIVE_LIMITS = (-1.8, 0.8)
BLACK_LEVEL = 0.03  # keeps the noise of near-black pixels out of logarithms


@dataclass(frozen=True)
class Exposure:
    """Photo-wide statistics of log brightness."""

    quantiles: np.ndarray  # 10%, 50%, 75% and 95%
    dark: float  # the means of Otsu's two classes
    bright: float


def measure_exposure(brightness: np.ndarray) -> Exposure:
    ordered = np.sort(brightness.astype(float))
    below = np.arange(1, len(ordered) + 1)
    sums = np.cumsum(ordered)
    dark = sums / below
    bright = (sums[-1] - sums + ordered[-1]) / (len(ordered) - below + 1)
    split = np.argmax(below * (len(ordered) - below) * (bright - dark) ** 2)
    return Exposure(np.quantile(ordered, [0.1, 0.5, 0.75, 0.95]), dark[split], bright[split])


def describe_context(
    segmentation: Segmentation, colours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's bin of relative brightness, and SIZE context measures for each region."""
    regions, copy = segmentation.regions, segmentation.copy
    logs = np.log(colour.luma(copy.rgb) + np.float32(BLACK_LEVEL))
    exposure = measure_exposure((logs[copy.valid] if copy.valid.any() else logs.ravel())[::13])
    bins = quantise(logs - exposure.quantiles[2], RELATIVE_LIMITS, RELATIVE_BINS)

    level = regions.means(logs)
    red, green, blue = np.log(colours + BLACK_LEVEL).T
    blueness, greenness = blue - red, green - (red + blue) / 2
    grain = np.log(regions.means(np.abs(logs - cv2.blur(logs, (5, 5)))) + 0.004)
    coarse_grain = np.log(regions.means(np.abs(logs - level[regions.labels])) + 0.01)
    gap = exposure.bright - exposure.dark
    lit_areas = regions.areas * np.exp(2 * level)
    own = [
        level,
        blueness,
        greenness,
        grain,
        coarse_grain,
        *(level - quantile for quantile in exposure.quantiles),
        np.tanh((level - (exposure.dark + exposure.bright) / 2) / (gap + 0.1)),
        np.full_like(level, gap),
        (level[:, None] > level) @ regions.areas / regions.areas.sum(),
        blueness - np.average(blueness, weights=lit_areas),
        greenness - np.average(greenness, weights=lit_areas),
    ]
    looks = np.stack([level, blueness, greenness, grain], axis=1).astype(np.float32)
    measures = np.stack(own + _surroundings(regions, looks) + _neighbours(regions, looks), axis=1)
    return bins, measures.astype(np.float32)


def _surroundings(regions: Regions, looks: np.ndarray) -> list[np.ndarray]:
    """How a region differs from those around it, and from those that may be its material."""
    positions = regions.positions().astype(np.float32)
    distance = sum((axis[:, None] - axis) ** 2 for axis in positions.T)
    brighter, bluer, greener, grainier = (values - values[:, None] for values in looks.T)
    areas = regions.areas.astype(np.float32)

    def average(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(axis=1) / weights.sum(axis=1)

    measures = [average(areas * np.exp(-distance / (2 * r**2)), brighter) for r in (0.08, 0.25)]
    # Light changes brightness and blueness, but barely greenness or relative grain.
    unlike = (greener / 0.07) ** 2 + (grainier / 0.5) ** 2 + ((bluer + 0.2 * brighter) / 0.2) ** 2
    for radius in (0.15, 0.6):
        weights = areas * np.exp(-np.minimum(unlike / 2 + distance / (2 * radius**2), 40))
        sunlit = weights * np.exp(3 * brighter)
        measures += [
            average(weights, brighter),
            average(sunlit, brighter),
            average(sunlit, bluer),
            average(weights * np.exp(-3 * brighter), brighter),
        ]
    return measures


def _neighbours(regions: Regions, looks: np.ndarray) -> list[np.ndarray]:
    """What changes across a region's border, towards its brighter and its darker neighbours."""
    own, other = np.concatenate([regions.pairs, regions.pairs[:, ::-1]]).T
    lengths = np.tile(regions.borders, 2)
    brighter, bluer, greener, grainier = (looks[other] - looks[own]).T

    def average(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        total = np.bincount(own, weights, regions.count)
        return np.bincount(own, weights * values, regions.count) / (total + 1e-9)

    upwards = lengths * np.exp(4 * brighter)
    same_material = np.exp(-((greener / 0.08) ** 2 + (grainier / 0.7) ** 2) / 2)
    return [
        average(lengths, brighter),
        average(lengths, brighter * same_material),
        average(upwards, brighter),
        average(upwards, bluer),
        average(upwards, np.abs(greener)),
        average(upwards, grainier),
        average(lengths * np.exp(-4 * brighter), brighter),
        np.log(regions.areas / regions.areas.sum() + 1e-4) / 4,
    ]
