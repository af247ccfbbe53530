"""The Gibbs sampler with annealing (Geman and Geman, 1984), on a grid of 4-neighbours."""

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device
from napari_shadow.core.mrf.energy import Energy
from napari_shadow.core.progress import Progress, Work

SWEEPS = 300
HOTTEST, COLDEST = 1.0, 0.03  # in units of the typical pairwise weight


def anneal(
    energy: Energy, start: np.ndarray, seed: int, device: Device, sweeps: int = SWEEPS
) -> Work[np.ndarray]:
    """Sample from `start` as the temperature falls. The pairs are in `grid_pairs` order.

    Pixels of one colour of a chessboard share no pair, so each colour is sampled at once.
    """
    height, width = start.shape
    linear, weights = energy.symmetric_form()
    split = (height - 1) * width
    down = device.put(weights[:split].reshape(height - 1, width).astype(np.float32))
    right = device.put(weights[split:].reshape(height, width - 1).astype(np.float32))
    field = device.put(linear.reshape(start.shape).astype(np.float32))
    black = device.put(np.add.outer(np.arange(height), np.arange(width)) % 2 == 0)
    spins = device.put(np.where(start, 1, -1).astype(np.float32))
    xp, rng = backend.namespace(spins), np.random.default_rng(seed)
    scale = float(np.median(np.abs(weights))) if len(weights) else 1.0

    def cost_of_shadow() -> Array:
        cost = xp.asarray(field, copy=True)
        cost[:-1, :] -= down * spins[1:, :]
        cost[1:, :] -= down * spins[:-1, :]
        cost[:, :-1] -= right * spins[:, 1:]
        cost[:, 1:] -= right * spins[:, :-1]
        return cost

    for sweep, temperature in enumerate(scale * np.geomspace(HOTTEST, COLDEST, sweeps)):
        if sweep % 20 == 0:
            yield Progress("Sampling", sweep / sweeps)
        # Drawn on the host, so that a seed gives the same chain on every device.
        chance = device.put(rng.random(start.shape, np.float32))
        for turn in (black, ~black):
            shadow = 1 - 2 * chance > xp.tanh(cost_of_shadow() / (2 * float(temperature) + 1e-9))
            spins = xp.where(turn, 2 * xp.astype(shadow, xp.float32) - 1, spins)
    return backend.to_host(spins) > 0
