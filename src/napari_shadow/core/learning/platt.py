"""Platt scaling by Newton's method with backtracking (section 3.3; Lin, Lin and Weng, 2007)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_shadow.core import backend

MOST_STEPS = 100
SUREST_LOGIT = 25  # the cube of a smaller chance would be a denormal float32, which is slow


def expit(logits: Any) -> Any:
    """On any device. SciPy's is slower, and takes 0.2 s to import."""
    return 1 / (1 + backend.exp(-backend.clamp(logits, -SUREST_LOGIT, SUREST_LOGIT)))


def logit(probability: Any) -> Any:
    return np.log(probability / (1 - probability))


@dataclass(frozen=True)
class Sigmoid:
    a: float
    b: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(-(self.a * scores + self.b))


def fit_sigmoid(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None = None
) -> Sigmoid:
    positives, negatives = int(positive.sum()), int((~positive).sum())
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights = np.ones(len(scores)) if weights is None else weights / weights.mean()
    design = np.stack([scores, np.ones(len(scores))], axis=1).astype(float)

    def loss(parameters: np.ndarray) -> float:
        exponent = design @ parameters
        return float(weights @ (np.logaddexp(0, exponent) - (1 - targets) * exponent))

    parameters = np.array([0.0, np.log((negatives + 1) / (positives + 1))])
    for _ in range(MOST_STEPS):
        probabilities = Sigmoid(*parameters)(design[:, 0])
        gradient = design.T @ (weights * (targets - probabilities))
        if np.abs(gradient).max() < 1e-5:
            break
        curvature = weights * probabilities * (1 - probabilities)
        direction = -np.linalg.solve((design.T * curvature) @ design + 1e-9 * np.eye(2), gradient)
        current, step = loss(parameters), 1.0
        while loss(parameters + step * direction) > current + 1e-4 * step * gradient @ direction:
            step /= 2
            if step < 1e-10:
                return Sigmoid(*map(float, parameters))
        parameters += step * direction
    return Sigmoid(*map(float, parameters))
