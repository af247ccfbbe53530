"""Which frames from a fixed camera have no direct sun, judged against the other frames.

A single photo of dusk or of an overcast hour is hard to tell from a sunny one. In a series it is
far darker than the day, or else dimmer and without the edges that come and go with the shadows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from napari_shadow.core.photo import resize, shape_for_area
from napari_shadow.core.tone import Tone

GLANCE_AREA = 128 * 96
GAMMA = 2.2
BLACK_LEVEL = 0.04  # of white; noise below it makes no edges
NIGHT = 0.15  # of white; a picture that is nearly all darker than this shows no sunlit thing
NEARLY_ALL = 0.98
DAY_QUANTILE, SUNNY_QUANTILE = 0.9, 0.75
DARK = np.log(1 / 12)  # of the day's light; a sun that is 7° up gives more
DUSK_SAMPLES = 2  # from the night
DIM = np.log(0.8)
FLAT = 0.6  # of the passing edges that a sunny frame has
MISSED = 0.6  # what a missing edge counts, since a shadow that has moved loses its old ones too
LEAST_CHANGE = 0.005  # of the picture; if edges come and go on less, the series shows nothing
EDGE_RATIO, EDGE_STEP = 1.5, 0.25  # how much stronger than another an edge must be, to be new
STILL = 0.2  # the agreement of two frames' textures, which is about 0 for different views


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """H x W x C stored values, small and grey."""
    shape = shape_for_area((pixels.shape[0], pixels.shape[1]), GLANCE_AREA)
    step = max(1, len(pixels) // (4 * shape[0]))
    small = resize(np.nan_to_num(pixels[::step, ::step].astype(np.float32)), shape)
    return np.atleast_3d(small).mean(axis=2)


@dataclass(frozen=True)
class Glance:
    """A frame at thumbnail size."""

    grey: np.ndarray  # sRGB, from 0 to 1
    exposure: float | None = None

    @classmethod
    def at(cls, small: np.ndarray, tone: Tone, exposure: float | None = None) -> Glance:
        """All frames must be read with one `tone`, or their brightness would not compare."""
        return cls(tone.decode(small).clip(0, 1), exposure)

    @property
    def is_night(self) -> bool:
        return bool(np.quantile(self.grey, NEARLY_ALL) < NIGHT)

    def light(self, with_exposure: bool) -> np.ndarray:
        """The logarithm of the light from each place, up to a constant that all frames share."""
        exposure = np.log(self.exposure) if with_exposure and self.exposure else 0
        return GAMMA * np.log(self.grey + 1 / 255) - exposure

    @property
    def gradients(self) -> np.ndarray:
        """Of the logarithm, so that neither the exposure nor the level of light changes them."""
        logs = np.log(cv2.medianBlur(self.grey, 3) + BLACK_LEVEL)  # without the lamps' points
        return np.stack([cv2.Sobel(logs, -1, *axes) for axes in ((1, 0), (0, 1))])

    @property
    def edges(self) -> np.ndarray:
        return np.hypot(*self.gradients)


def _share_of_new_edges(edges: np.ndarray, old: np.ndarray) -> float:
    """Places are counted, not strengths, since a skyline and lamps grow as the ground darkens."""
    nearby = cv2.dilate(old, np.ones((3, 3), np.uint8))  # a camera sways
    return float(np.mean(edges > EDGE_RATIO * nearby + EDGE_STEP))


def _agreement(first: Glance, second: Glance) -> float:
    """Texture keeps its direction in sun and in shade, so strong edges count no more than it."""
    one, other = (x / (np.hypot(*x) + 0.05) for x in (first.gradients, second.gradients))
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum() + 1e-9))


@dataclass(frozen=True)
class Daylight:
    """How a fixed camera's view looks in the sun."""

    has_exposures: bool
    dark: float  # the mean of `Glance.light` under which there is no sun
    sunlit: np.ndarray  # that light, for each place when it is at its brightest
    nearest: float  # how near to `sunlit` the median place comes in a bright frame
    usual_edges: np.ndarray
    passing: float  # the share of a sunny frame that has other edges than those

    @classmethod
    def of(cls, samples: Sequence[Glance]) -> Daylight | None:
        """None unless the samples, which are in order, show one view by day."""
        order = np.flatnonzero([not sample.is_night for sample in samples])
        count, samples = len(samples), [samples[index] for index in order.tolist()]
        if len(samples) < 2 or len({sample.grey.shape for sample in samples}) > 1:
            return None
        if np.median([_agreement(*pair) for pair in pairwise(samples)]) < STILL:
            return None
        has_exposures = all(sample.exposure for sample in samples)
        lights = np.stack([sample.light(has_exposures) for sample in samples])
        levels = lights.mean(axis=(1, 2))
        dark = float(np.quantile(levels, DAY_QUANTILE) + DARK)
        by_day = levels > dark
        edges = np.stack([sample.edges for sample in samples])[by_day]
        sunlit = np.quantile(lights[by_day], DAY_QUANTILE, axis=0)
        nearest = np.quantile(np.median(lights[by_day] - sunlit, axis=(1, 2)), DAY_QUANTILE)
        usual = np.quantile(edges, 0.5, axis=0, method="lower")  # a mean of two has both shadows
        passing = np.quantile([_share_of_new_edges(x, usual) for x in edges], SUNNY_QUANTILE)
        day = cls(has_exposures, dark, sunlit, float(nearest), usual, float(passing))

        # Lamps give late dusk edges of its own, but it is darker than the dusk that has none.
        nights = np.setdiff1d(np.arange(count), order[by_day])
        dusks = [
            levels[index]
            for index in np.flatnonzero(by_day)
            if (abs(nights - order[index]) <= DUSK_SAMPLES).any() and day.lacks_sun(samples[index])
        ]
        return replace(day, dark=float(min(dusks, default=dark)))

    def is_flat(self, frame: Glance) -> bool:
        """Moving shadows give each sunny frame edges of its own. Still ones are missed instead."""
        edges, usual = frame.edges, self.usual_edges
        expected = max(self.passing, MISSED * _share_of_new_edges(usual, edges))
        return expected > LEAST_CHANGE and _share_of_new_edges(edges, usual) < FLAT * expected

    def lacks_sun(self, frame: Glance) -> bool:
        if frame.grey.shape != self.sunlit.shape or (self.has_exposures and not frame.exposure):
            return False
        light = frame.light(self.has_exposures)
        is_dim = np.median(light - self.sunlit) < self.nearest + DIM
        return bool(light.mean() < self.dark or (is_dim and self.is_flat(frame)))
