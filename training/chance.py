"""Random choices and random fields."""

from collections.abc import Sequence

import cv2
import numpy as np

Rng = np.random.Generator


def pick[T](rng: Rng, items: Sequence[T]) -> T:
    return items[rng.integers(len(items))]


def pick_by_share(rng: Rng, shares: dict[str, float]) -> str:
    weights = np.array(list(shares.values()))
    return str(rng.choice(list(shares), p=weights / weights.sum()))


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Rng, size: int, cells: int) -> np.ndarray:
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: Rng, size: int, cells: int, roughness: float = 0.6) -> np.ndarray:
    """Noise of about unit variance, with detail from `cells` across down to single pixels."""
    octaves = range(max(1, int(np.log2(size / cells)) + 1))
    total = sum(roughness**octave * smooth_noise(rng, size, cells << octave) for octave in octaves)
    return total * np.float32((1 - roughness**2) ** 0.5)
