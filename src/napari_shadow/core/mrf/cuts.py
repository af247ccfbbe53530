"""Minimising binary energies by max-flow: the graph cut and QPBO (Kolmogorov and Rother, 2007)."""

import maxflow
import numpy as np

from napari_shadow.core.mrf.energy import Energy

UNLABELLED = -1
IMPROVEMENT_ROUNDS = 6


def minimum_cut(linear: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Minimise Σ uᵢxᵢ + Σ wᵢⱼ[xᵢ ≠ xⱼ] for w ≥ 0. Of equal minima, the one with fewest ones."""
    graph = maxflow.GraphFloat(len(linear), len(pairs))
    nodes = graph.add_nodes(len(linear))
    if len(pairs):
        graph.add_edges(pairs[:, 0], pairs[:, 1], weights, weights)
    graph.add_grid_tedges(nodes, np.maximum(linear, 0), np.maximum(-linear, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def roof_dual(linear: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """QPBO: 0, 1 or UNLABELLED per node. The labelled ones are part of an optimum.

    Node i + N stands for 1 − xᵢ. A negative weight becomes a positive one between a node and its
    neighbour's complement, so the doubled graph can be cut.
    """
    count = len(linear)
    crossed = pairs + np.outer(weights < 0, [0, count])
    doubled = np.concatenate([crossed, (crossed + count) % (2 * count)])
    # Whole numbers add without rounding, which the symmetry of the two halves relies on.
    scale = 2.0**30 / max(np.abs(linear).max(), np.abs(weights).max(initial=0), 1e-30)
    linear, weights = np.rint(linear * scale), np.rint(np.abs(weights) * scale)
    sides = minimum_cut(np.concatenate([linear, -linear]), doubled, np.tile(weights, 2))
    return np.where(sides[:count] != sides[count:], sides[:count], UNLABELLED)


def minimise(energy: Energy, start: np.ndarray | None = None) -> np.ndarray:
    """The optimum if the energy is submodular; else QPBO's labels, no worse than `start`."""
    linear, weights = energy.symmetric_form()
    if (weights >= 0).all():
        return minimum_cut(linear, energy.pairs, weights)
    partial = roof_dual(linear, energy.pairs, weights)
    settled = partial != UNLABELLED
    labels = np.where(settled, partial == 1, False if start is None else start)
    rng = np.random.default_rng(0)
    for _ in range(0 if settled.all() else IMPROVEMENT_ROUNDS):
        # QPBO-I (Rother et al., 2007): pin some nodes where they are, and solve for the rest.
        free = ~settled & (rng.random(len(labels)) < 0.7)
        labels = _improve(linear, energy.pairs, weights, labels, free)
    return labels


def _improve(
    linear: np.ndarray, pairs: np.ndarray, weights: np.ndarray, labels: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Relabel the `free` nodes. By QPBO's autarky property the energy cannot rise."""
    if not free.any():
        return labels
    for own, other in (pairs.T, pairs.T[::-1]):
        pull = weights * ~free[other] * np.where(labels[other], -1, 1)
        linear = linear + np.bincount(own, pull, len(linear))
    inside = free[pairs].all(axis=1)
    partial = roof_dual(linear[free], (np.cumsum(free) - 1)[pairs[inside]], weights[inside])
    result = labels.copy()
    result[free] = np.where(partial == UNLABELLED, labels[free], partial == 1)
    return result
