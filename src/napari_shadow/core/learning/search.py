"""Leave-one-out kernel optimisation: random search with restarts (sections 3 to 3.3)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device
from napari_shadow.core.learning import lssvm
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import BaseKernel, Kernel, Parts, extended_gaussian
from napari_shadow.core.learning.platt import fit_sigmoid
from napari_shadow.core.progress import Progress, Work

SIGMA_MULTIPLES = (1 / 8, 1 / 6, 1 / 4, 1 / 2, 1, 2, 4, 6, 8)
WEIGHTS = tuple(s / 40 for s in range(1, 11))
PATIENCE = 25


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    error: float


def balanced_error(scores: np.ndarray, positive: np.ndarray) -> float:
    """The mean of both error rates, in %, at a Platt probability of 0.5."""
    predicted = fit_sigmoid(scores, positive)(scores) > 0.5
    return float(50 * ((~predicted[positive]).mean() + predicted[~positive].mean()))


def search_kernel(
    parts: Parts,
    metrics: dict[str, str],
    positive: np.ndarray,
    groups: np.ndarray | None,
    ridge: float,
    steps: int,
    rng: np.random.Generator,
    device: Device,
    enough: Callable[[], bool] = lambda: False,
) -> Work[list[Trial]]:
    """The best kernel so far after each step. Rows with equal `groups` are left out together."""
    count, targets = len(positive), np.where(positive, 1.0, -1.0)
    distances = [
        distance_matrix(metric, *[device.put(parts[name])] * 2) for name, metric in metrics.items()
    ]
    xp = backend.namespace(distances[0])
    means = np.array([max(float(xp.mean(d)) * count / (count - 1), 1e-3) for d in distances])
    grids = (WEIGHTS, SIGMA_MULTIPLES)
    bases: dict[int, tuple[float, Array]] = {}

    def base_matrix(index: int, sigma: float) -> Array:
        if index not in bases or bases[index][0] != sigma:
            bases[index] = sigma, extended_gaussian(distances[index], sigma)
        return bases[index][1]

    def evaluate(point: np.ndarray) -> Trial:
        weights, sigmas = (point[0] / point[0].sum()).tolist(), (point[1] * means).tolist()
        matrix = weights[0] * base_matrix(0, sigmas[0])
        for index in range(1, len(weights)):
            matrix += weights[index] * base_matrix(index, sigmas[index])
        scores = lssvm.solve(matrix, targets, ridge, groups).left_out
        kernel = tuple(map(BaseKernel, metrics, metrics.values(), weights, sigmas))
        return Trial(kernel, balanced_error(scores, positive))

    history: list[Trial] = []
    tried: dict[bytes, Trial] = {}
    point, error, stalled = np.empty(0), np.inf, PATIENCE
    for step in range(steps):
        if stalled >= PATIENCE:
            candidate, error = np.array([rng.choice(g, len(metrics)) for g in grids]), np.inf
        else:
            candidate = point.copy()
            kind, index = rng.integers(2), rng.integers(len(metrics))
            candidate[kind, index] = rng.choice([v for v in grids[kind] if v != point[kind, index]])
        if candidate.tobytes() not in tried:
            tried[candidate.tobytes()] = evaluate(candidate)
        trial = tried[candidate.tobytes()]
        if trial.error < error:
            point, error, stalled = candidate, trial.error, 0
        else:
            stalled += 1
        history.append(trial if not history or trial.error < history[-1].error else history[-1])
        yield Progress("Searching for the kernel", (step + 1) / steps, history[-1])
        if enough():
            break
    return history
