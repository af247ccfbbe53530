"""Leave-one-out kernel optimisation: random search with restarts (sections 3 to 3.3)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Device
from napari_shadow.core.learning import lssvm
from napari_shadow.core.learning.distances import distance_matrix
from napari_shadow.core.learning.kernels import BaseKernel, Kernel, Parts, weighted_sum
from napari_shadow.core.learning.platt import fit_sigmoid
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.threads import map_in_threads

SIGMA_MULTIPLES = (1 / 8, 1 / 6, 1 / 4, 1 / 2, 1, 2, 4, 6, 8)
WEIGHTS = tuple(s / 40 for s in range(1, 11))
PATIENCE = 25
LEAST_LANDMARKS = 250
ROWS_PER_LANDMARK = 12


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    error: float


def balanced_error(scores: np.ndarray, positive: np.ndarray) -> float:
    """The mean of both error rates, in %, at a Platt probability of 0.5."""
    predicted = fit_sigmoid(scores, positive)(scores) > 0.5
    return float(50 * ((~predicted[positive]).mean() + predicted[~positive].mean()))


def landmark_count(rows: int) -> int:
    return min(rows, max(LEAST_LANDMARKS, rows // ROWS_PER_LANDMARK))


class Judge:
    """The leave-one-out error of kernels on one set of rows, whose distances it measures once.

    Rows with equal `groups` are left out together. Unless it is `exact`, it compares the rows with
    some landmarks only, so a step costs rows × landmarks² and not rows³.
    """

    def __init__(
        self,
        parts: Parts,
        metrics: dict[str, str],
        positive: np.ndarray,
        groups: np.ndarray | None,
        ridge: float,
        device: Device,
        *,
        exact: bool,
    ) -> None:
        self.metrics, self.positive, self.groups, self.ridge = metrics, positive, groups, ridge
        count = len(positive)
        size = count if exact else landmark_count(count)
        self.landmarks = np.arange(size) * count // size
        self.distances = [
            distance_matrix(
                metric, device.put(parts[name]), device.put(parts[name][self.landmarks])
            )
            for name, metric in metrics.items()
        ]
        xp = backend.namespace(self.distances[0])
        self._matrix = xp.empty_like(self.distances[0])
        means = [float(xp.mean(distances)) * count / (count - 1) for distances in self.distances]
        self.mean_distances = np.maximum(means, 1e-3)

    def _fill_matrix(self, kernel: Kernel) -> None:
        def fill(rows: slice) -> None:
            blocks = (distances[rows, :] for distances in self.distances)
            self._matrix[rows, :] = weighted_sum(kernel, blocks)

        map_in_threads(fill, backend.row_blocks(self._matrix))

    def left_out(self, kernel: Kernel) -> np.ndarray:
        self._fill_matrix(kernel)
        if len(self.landmarks) == len(self.positive):
            inverse = lssvm.invert(self._matrix, self.ridge)
        else:
            inverse = lssvm.invert_low_rank(self._matrix, self.landmarks, self.ridge)
        return lssvm.solve(inverse, np.where(self.positive, 1.0, -1.0), self.groups).left_out

    def trial(self, weights: np.ndarray, multiples: np.ndarray) -> Trial:
        """Of the kernel with these weights, and these multiples of the mean distances as σ."""
        numbers = (weights / weights.sum()).tolist(), (multiples * self.mean_distances).tolist()
        kernel = tuple(map(BaseKernel, self.metrics, self.metrics.values(), *numbers, strict=True))
        return Trial(kernel, balanced_error(self.left_out(kernel), self.positive))


def search_kernel(
    judge: Judge, steps: int, rng: np.random.Generator, enough: Callable[[], bool] = lambda: False
) -> Work[list[Trial]]:
    """The best kernel so far after each step."""
    grids, metrics = (WEIGHTS, SIGMA_MULTIPLES), judge.metrics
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
            tried[candidate.tobytes()] = judge.trial(*candidate)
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
