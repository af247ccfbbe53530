"""A photo's regions: who touches whom, and sums over their pixels."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device

INVALID_WEIGHT = 1e-6  # not 0, so that a region with no valid pixel still has means


@dataclass(frozen=True)
class Regions:
    labels: Array  # H x W, numbered from 0 with no gaps
    weights: Array  # H x W: how much each pixel counts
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

    def on(self, device: Device) -> Regions:
        """For histograms of bins that lie on that device."""
        return replace(self, labels=device.put(self.labels), weights=device.put(self.weights))

    def histograms(self, bins: Array, size: int, stride: int = 1) -> Array:
        """Unit-mass histograms of integer `bins`, which are given at every `stride`-th pixel."""
        labels, weights = self.labels[::stride, ::stride], self.weights[::stride, ::stride]
        counts = backend.bin_sums(labels * size + bins, weights, self.count * size)
        return unit_mass(backend.namespace(counts).reshape(counts, (self.count, size)))


def unit_mass(counts: Array) -> Array:
    """Rows scaled to sum to 1. An empty row becomes uniform."""
    xp, counts = backend.namespace(counts), counts + 1e-12
    return xp.astype(counts / xp.sum(counts, axis=-1, keepdims=True), xp.float32)


def quantise(values: Array, limits: tuple[float, float], size: int) -> Array:
    """Bin numbers. The end bins take what lies outside `limits`."""
    xp, (low, high) = backend.namespace(values), limits
    return xp.astype(backend.clamp((values - low) * (size / (high - low)), 0, size - 1), xp.int32)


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
