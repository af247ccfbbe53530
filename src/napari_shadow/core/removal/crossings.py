"""Places where one surface crosses a shadow's edge, so that it is seen both shaded and lit."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core.photo import resize

STEP = 4  # working pixels to a cell
RADIUS = 1.4  # in cells; each side of an edge is averaged over about this distance
BLACK_LEVEL = 0.03
UNLIKE = 0.4  # the difference in log colour beyond which two sides are two surfaces
LEAST_STEP = 0.08  # in log brightness, before relighting
REACHES = (2.5, 8.0, 24.0)  # in cells; nearer crossings count for more, and none is out of reach
FARTHER_SHARE = 0.2


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """H x W x C. A wide blur is done at a smaller size."""
    shape = values.shape[0], values.shape[1]
    factor = max(1, int(sigma / 2))
    small = resize(values, (-(-shape[0] // factor), -(-shape[1] // factor)))
    return resize(cv2.GaussianBlur(small, (0, 0), sigma / factor), shape).reshape(values.shape)


def log_colour(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 0) + np.float32(BLACK_LEVEL))


@dataclass(frozen=True)
class Sides:
    """How much each pixel counts as the shaded side of an edge, and as the lit one."""

    shaded: np.ndarray
    lit: np.ndarray

    @classmethod
    def of(cls, matte: np.ndarray, valid: np.ndarray) -> Sides:
        """The penumbra, and a pixel beside it, belong to neither."""
        square = np.ones((3, 3), np.uint8)
        shaded, lit = (cv2.erode(side * valid, square) for side in (matte, 1 - matte))
        return cls(np.clip(4 * shaded - 2.8, 0, 1), np.clip(4 * lit - 2.8, 0, 1))

    @property
    def grid(self) -> tuple[int, int]:
        return -(-self.lit.shape[0] // STEP), -(-self.lit.shape[1] // STEP)

    def _near(self, values: np.ndarray) -> np.ndarray:
        return blurred(np.atleast_3d(resize(values, self.grid)), RADIUS)

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the means of H x W x C `values` over the nearby shade and light."""
        shaded, lit = (
            self._near(values * side[..., None]) / (self._near(side) + 1e-6)
            for side in (self.shaded, self.lit)
        )
        return shaded, lit

    def crossings(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A weight for each cell, h x w x 1: both sides are near, and look alike once relit."""
        shaded, lit = map(log_colour, self.means(before))
        relit = log_colour(self.means(after)[0])
        both = np.clip(8 * np.minimum(self._near(self.shaded), self._near(self.lit)) - 0.2, 0, 1)
        is_step = np.clip((lit - shaded).mean(axis=2, keepdims=True) / LEAST_STEP - 1, 0, 1)
        difference = ((lit - relit) ** 2).mean(axis=2, keepdims=True)
        return both * is_step * np.maximum(1 - difference / UNLIKE**2, 0) ** 2


def spread_sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted sums of what was measured near each cell, and then the sum of those weights."""
    stacked = np.dstack([values * weights, weights])
    return np.sum([blurred(stacked, s) * FARTHER_SHARE**n for n, s in enumerate(REACHES)], axis=0)


def consensus(
    values: np.ndarray, weights: np.ndarray, tolerance: float, prior: float
) -> np.ndarray:
    """Weights again, less for measurements that stray from those around them."""
    agreed = weights
    for _ in range(2):
        sums = spread_sums(values, agreed)
        local = sums[..., :-1] / (sums[..., -1:] + prior)
        strays = ((values - local) ** 2).mean(axis=2, keepdims=True) / tolerance**2
        agreed = weights / (1 + strays) ** 2
    return agreed
