"""The least-squares SVM and its closed-form leave-one-out scores (section 2.3).

With H = K + λI, ν = H⁻¹y and η = H⁻¹1, the solution is b = Σν / Ση and α = ν − bη. Leaving out the
rows B changes their scores to y_B − (G_BB)⁻¹ α_B, where G = H⁻¹ − ηηᵀ / Ση. For one row that
equals equation 7, from one Cholesky factor and one triangular inverse.
"""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array

JITTER = 1e-3  # keeps the landmarks' kernel invertible, and the alphas small enough for float32


@dataclass(frozen=True)
class Solution:
    alphas: np.ndarray
    bias: float
    left_out: np.ndarray  # each row's score from a fit without it, or without its group


@dataclass(frozen=True)
class Inverse:
    """H⁻¹, as diag(`diagonal`) + `sign` · `factor` · `factor`ᵀ."""

    diagonal: np.ndarray
    sign: int
    factor: Array


def _inverse_factor(matrix: Array, ridge: float) -> Array:
    """Of `matrix` + `ridge` · I. Overwrites `matrix`."""
    xp, count = backend.namespace(matrix), matrix.shape[0]
    flat = xp.reshape(matrix, (-1,))
    flat[:: count + 1] += ridge
    return backend.inverse_cholesky(xp.reshape(flat, (count, count)))


def invert(kernel: Array, ridge: float) -> Inverse:
    """Overwrites `kernel`."""
    return Inverse(np.zeros(kernel.shape[0]), 1, _inverse_factor(kernel, ridge))


def invert_low_rank(columns: Array, landmarks: np.ndarray, ridge: float) -> Inverse:
    """From only the `columns` of a kernel with unit diagonal that belong to the `landmarks`.

    K is taken as Nyström's ΦΦᵀ with its true diagonal put back, which Woodbury's identity inverts.
    """
    xp = backend.namespace(columns)
    gram = xp.take(columns, backend.on_device_of(landmarks, columns), axis=0)
    features = columns @ _inverse_factor(gram, JITTER)
    roots = (ridge + backend.clamp(1 - xp.vecdot(features, features), 0, 1)[:, None]) ** -0.5
    features *= roots
    factor = features @ _inverse_factor(features.T @ features, 1.0)
    factor *= roots
    return Inverse(backend.to_host(roots)[:, 0].astype(float) ** 2, -1, factor)


def solve(inverse: Inverse, targets: np.ndarray, groups: np.ndarray | None = None) -> Solution:
    """Fit to `targets` of ±1. Rows with equal `groups` are left out together."""
    factor, sides = inverse.factor, np.stack([targets, np.ones(len(targets))])
    xp = backend.namespace(factor)
    products = xp.astype(backend.on_device_of(sides, factor), factor.dtype) @ factor @ factor.T
    nu, eta = sides * inverse.diagonal + inverse.sign * backend.to_host(products)
    bias = nu.sum() / eta.sum()
    alphas = nu - bias * eta
    if groups is None:
        diagonal = inverse.diagonal + inverse.sign * backend.to_host(xp.vecdot(factor, factor))
        residuals = alphas / (diagonal - eta**2 / eta.sum())
    else:
        residuals = _group_residuals(inverse, eta, alphas, groups)
    return Solution(alphas.astype(np.float32), float(bias), targets - residuals)


def _group_residuals(
    inverse: Inverse, eta: np.ndarray, alphas: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """(G_BB)⁻¹ α_B for each group, with groups of one size solved as one batch."""
    factor, xp = inverse.factor, backend.namespace(inverse.factor)
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    residuals = np.empty_like(alphas)
    for size in np.unique(sizes).tolist():
        rows = order[starts[sizes == size, None] + np.arange(size)]
        taken = xp.take(factor, backend.on_device_of(rows.ravel(), factor), axis=0)
        taken = xp.reshape(taken, (*rows.shape, -1))
        blocks = inverse.diagonal[rows][..., None] * np.eye(size)
        blocks += inverse.sign * backend.to_host(taken @ xp.matrix_transpose(taken))
        blocks -= eta[rows][:, :, None] * eta[rows][:, None, :] / eta.sum()
        residuals[rows] = np.linalg.solve(blocks, alphas[rows][..., None])[..., 0]
    return residuals
