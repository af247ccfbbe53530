"""Bootstrap intervals over photos."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from napari_shadow.core.metrics import Scores, Sums

RESAMPLES = 1000
Intervals = dict[str, tuple[float, float] | None]


def pooled(photos: Sequence[Sums]) -> Scores:
    return sum(photos[1:], photos[0]).summary()


def per_photo_means(photos: Sequence[Sums]) -> Scores:
    """Each figure's mean over the photos on which it exists."""
    rows = [photo.summary() for photo in photos]
    columns = {
        key: [v for row in rows if (v := row[key]) is not None] for key in rows[0] if key != "n"
    }
    return {key: float(np.mean(values)) if values else None for key, values in columns.items()}


def resampled(photos: Sequence[Sums]) -> dict[str, np.ndarray]:
    """Pooled figures of each resample. Sets of one length get the same draws, so they pair."""
    count, kind = len(photos), type(photos[0])
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    sums = draws @ np.array([astuple(photo) for photo in photos], float)
    rows = [kind(*row).summary() for row in sums.tolist()]
    return {key: np.array([row[key] for row in rows], float) for key in rows[0] if key != "n"}


def _middle_95(values: np.ndarray) -> tuple[float, float] | None:
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def intervals(photos: Sequence[Sums]) -> Intervals:
    return {key: _middle_95(values) for key, values in resampled(photos).items()}


def paired_intervals(first: Sequence[Sums], second: Sequence[Sums]) -> Intervals:
    """Of `first` minus `second`, which are the same photos in the same order."""
    others = resampled(second)
    return {key: _middle_95(values - others[key]) for key, values in resampled(first).items()}
