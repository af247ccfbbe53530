"""The least-squares SVM and its closed-form leave-one-out scores (section 2.3).

With H = K + λI, ν = H⁻¹y and η = H⁻¹1, the solution is b = Σν / Ση and α = ν − bη. Leaving out the
rows B changes their scores to y_B − (G_BB)⁻¹ α_B, where G = H⁻¹ − ηηᵀ / Ση. For one row that
equals equation 7, from one Cholesky factor and one triangular inverse.
"""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array


@dataclass(frozen=True)
class Solution:
    alphas: np.ndarray
    bias: float
    left_out: np.ndarray  # each row's score from a fit without it, or without its group


def solve(
    kernel: Array, targets: np.ndarray, ridge: float, groups: np.ndarray | None = None
) -> Solution:
    """Fit to `targets` of ±1. Rows with equal `groups` are left out together."""
    xp, count = backend.namespace(kernel), len(targets)
    system = xp.reshape(xp.asarray(kernel, copy=True), (-1,))
    system[:: count + 1] += ridge
    factor = backend.inverse_cholesky(xp.reshape(system, (count, count)))
    sides = xp.astype(backend.beside(np.stack([targets, np.ones(count)]), kernel), kernel.dtype)
    nu, eta = backend.to_host(sides @ factor.T @ factor).astype(float)
    bias = nu.sum() / eta.sum()
    alphas = nu - bias * eta
    if groups is None:
        diagonal = backend.to_host(xp.sum(factor * factor, axis=0))
        residuals = alphas / (diagonal - eta**2 / eta.sum())
    else:
        residuals = _group_residuals(factor, eta, alphas, groups)
    return Solution(alphas.astype(np.float32), float(bias), targets - residuals)


def _group_residuals(
    factor: Array, eta: np.ndarray, alphas: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """(G_BB)⁻¹ α_B for each group, with groups of one size solved as one batch."""
    xp = backend.namespace(factor)
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    residuals = np.empty_like(alphas)
    for size in np.unique(sizes).tolist():
        rows = order[starts[sizes == size, None] + np.arange(size)]
        columns = xp.take(factor, backend.beside(rows.ravel(), factor), axis=1)
        columns = xp.reshape(xp.asarray(columns.T, copy=True), (*rows.shape, -1))
        inverse = backend.to_host(columns @ xp.permute_dims(columns, (0, 2, 1)))
        blocks = inverse - eta[rows][:, :, None] * eta[rows][:, None, :] / eta.sum()
        residuals[rows] = np.linalg.solve(blocks, alphas[rows][..., None])[..., 0]
    return residuals
