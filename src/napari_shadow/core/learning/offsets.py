"""Correcting a classifier's logits with a kernel expansion, by reweighted least squares."""

import numpy as np

from napari_shadow.core.learning.platt import expit

NEWTON_STEPS = 8


def fit_offsets(
    design: np.ndarray,
    gram: np.ndarray,
    logits: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The α that minimises the weighted log loss of `logits` + `design`·α, plus αᵀ`gram`α / 2.

    Each Newton step is one weighted LSSVM in closed form. Where no row resembles the supports,
    the correction is 0 and the classifier stands.
    """
    gram = gram + 1e-3 * np.trace(gram) / len(gram) * np.eye(len(gram))

    def loss(alphas: np.ndarray) -> float:
        scores = logits + design @ alphas.astype(design.dtype)
        return weights @ (np.logaddexp(0, scores) - targets * scores) + alphas @ gram @ alphas / 2

    alphas = np.zeros(len(gram))
    for _ in range(NEWTON_STEPS):
        probability = expit(logits + design @ alphas.astype(design.dtype))
        errors = probability - targets
        # Confidently wrong rows have no curvature, and alone would throw the step far too far.
        curvature = np.maximum(probability * (1 - probability), 0.1 * np.abs(errors))
        rooted = design * np.sqrt(weights * curvature).astype(design.dtype)[:, None]
        gradient = (weights * errors).astype(design.dtype) @ design + gram @ alphas
        step, current = np.linalg.solve(rooted.T @ rooted + gram, gradient), loss(alphas)
        candidates = (alphas - step / 2**halvings for halvings in range(8))
        alphas = next((c for c in candidates if loss(c) <= current), alphas)
    return alphas.astype(np.float32)
