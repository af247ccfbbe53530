"""A photo's regions: who touches whom, and sums over their pixels."""

from dataclasses import dataclass

import numpy as np

INVALID_WEIGHT = 1e-6  # not 0, so that a region with no valid pixel still has means


@dataclass(frozen=True)
class Regions:
    labels: np.ndarray  # H x W, numbered from 0 with no gaps
    weights: np.ndarray  # H x W: how much each pixel counts
    areas: np.ndarray
    pairs: np.ndarray  # P x 2 neighbours, the lower number first
    borders: np.ndarray  # the length of each pair's common border

    @property
    def count(self) -> int:
        return len(self.areas)

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean of an H x W (x C) image over each region."""
        if values.ndim == 3:
            return np.stack([self.means(values[..., c]) for c in range(values.shape[2])], axis=1)
        sums = np.bincount(self.labels.ravel(), (values * self.weights).ravel(), self.count)
        return sums / self.areas

    def positions(self) -> np.ndarray:
        """Each region's centre, in units of the side of a square of the photo's area."""
        y, x = np.ogrid[: self.labels.shape[0], : self.labels.shape[1]]
        return np.stack([self.means(y), self.means(x)], axis=1) / np.sqrt(self.labels.size)

    def histograms(self, bins: np.ndarray, size: int, stride: int = 1) -> np.ndarray:
        """Unit-mass histograms of integer `bins`, which are given at every `stride`-th pixel."""
        labels, weights = self.labels[::stride, ::stride], self.weights[::stride, ::stride]
        counts = np.bincount((labels * size + bins).ravel(), weights.ravel(), self.count * size)
        return unit_mass(counts.reshape(self.count, size))


def unit_mass(counts: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to 1. An empty row becomes uniform."""
    counts = counts + 1e-12
    return (counts / counts.sum(axis=-1, keepdims=True)).astype(np.float32)


def quantise(values: np.ndarray, limits: tuple[float, float], size: int) -> np.ndarray:
    """Bin numbers. The end bins take what lies outside `limits`."""
    low, high = limits
    return np.clip((values - low) * (size / (high - low)), 0, size - 1).astype(np.int32)


def build_regions(labels: np.ndarray, valid: np.ndarray) -> Regions:
    labels = labels.astype(np.intp, copy=False)
    weights = np.where(valid, 1.0, INVALID_WEIGHT)
    areas = np.bincount(labels.ravel(), weights.ravel())
    codes = []
    for first, second in ((labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])):
        differ = first != second
        first, second = first[differ], second[differ]
        codes.append(np.minimum(first, second) * len(areas) + np.maximum(first, second))
    unique, borders = np.unique(np.concatenate(codes), return_counts=True)
    return Regions(labels, weights, areas, np.stack(np.divmod(unique, len(areas)), 1), borders)


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """Number the connected components of a graph from 0."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(graph, directed=False)[1]
