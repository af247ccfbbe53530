"""A weighted LSSVM on any number of rows, expanded on a few landmarks (Nyström)."""

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device
from napari_shadow.core.learning.kernels import Kernel, Parts, kernel_matrix
from napari_shadow.core.learning.lssvm import JITTER, Solution
from napari_shadow.core.progress import Progress, Work

BLOCK_ROWS = 2048


def solve_low_rank(
    kernel: Kernel,
    parts: Parts,
    landmarks: Parts,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    ridges: tuple[float, ...],
    device: Device,
) -> Work[Solution]:
    """Minimise Σ wᵢ(kᵢᵀα + b − yᵢ)² + λαᵀKα, with the λ that predicts left-out `folds` best."""
    gram = kernel_matrix(kernel, landmarks, landmarks, device)
    xp, size = backend.namespace(gram), gram.shape[0]
    gram = xp.astype(gram, xp.float64) + device.put(JITTER * np.eye(size))
    penalty = np.pad(backend.to_host(gram), (0, 1))
    penalty[-1, -1] = 1e-9
    # Kernel values share a large mean, which would swamp the float32 products below.
    centre = xp.astype(xp.mean(gram, axis=0), xp.float32)

    def design(rows: np.ndarray) -> Array:
        block = {base.part: parts[base.part][rows] for base in kernel}
        values = kernel_matrix(kernel, block, landmarks, device) - centre
        return xp.concat([values, xp.ones_like(values[:, :1])], axis=1)

    fold_ids = np.unique(folds)
    blocks = [
        (fold, rows)
        for fold, fold_id in enumerate(fold_ids)
        for members in [np.flatnonzero(folds == fold_id)]
        for rows in np.array_split(members, -(-len(members) // BLOCK_ROWS))
    ]
    normals = np.zeros((len(fold_ids), size + 1, size + 1))
    sides = np.zeros((len(fold_ids), size + 1))
    for done, (fold, rows) in enumerate(blocks):
        yield Progress("Fitting the classifier", 0.6 * done / len(blocks))
        roots = np.sqrt(weights[rows]).astype(np.float32)
        weighted = design(rows) * device.put(roots[:, None])
        normals[fold] += backend.to_host(weighted.T @ weighted)
        sides[fold] += backend.to_host(device.put(roots * targets[rows].astype("f")) @ weighted)

    def fit(normal: np.ndarray, side: np.ndarray, ridge: float) -> np.ndarray:
        solution = backend.solve(device.put(normal + ridge * penalty), device.put(side))
        return backend.to_host(solution)

    normal, side = normals.sum(axis=0), sides.sum(axis=0)
    without = [
        np.stack([fit(normal - normals[fold], side - sides[fold], r) for r in ridges], axis=1)
        for fold in range(len(fold_ids))
    ]
    left_out = np.empty((len(targets), len(ridges)))
    for done, (fold, rows) in enumerate(blocks):
        yield Progress("Checking on photos left out", 0.6 + 0.4 * done / len(blocks))
        left_out[rows] = backend.to_host(design(rows) @ device.put(without[fold].astype("f")))
    best = int(np.argmin(weights @ (np.clip(left_out, -1, 1) - targets[:, None]) ** 2))
    solution = fit(normal, side, ridges[best])
    alphas = solution[:-1].astype(np.float32)
    return Solution(
        alphas, float(solution[-1] - backend.to_host(centre) @ alphas), left_out[:, best]
    )
