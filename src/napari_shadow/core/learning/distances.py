"""Distances between rows: EMD and χ² for histograms, squared Euclidean for vectors."""

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array
from napari_shadow.core.compiled import compiled
from napari_shadow.core.threads import map_in_threads

METRICS = ("emd", "chi2", "euclidean")
THREAD_ROWS = 256
BROADCAST_ELEMENTS = 2**25
_TINY = 1e-12


def _term(a: Array, b: Array, chi2: bool, tiny: Array) -> Array:
    """One bin's share of a distance. Takes scalars in the CPU's loop and arrays elsewhere."""
    difference = a - b
    if chi2:
        return difference * difference / (a + b + a + b + tiny)
    return abs(difference)


def _prepare(metric: str, rows: Array) -> Array:
    # The EMD of 1-D histograms is the L1 distance between their cumulative sums.
    return backend.namespace(rows).cumulative_sum(rows, axis=-1) if metric == "emd" else rows


def paired_distances(metric: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between corresponding rows."""
    if metric == "euclidean":
        return ((first - second) ** 2).sum(axis=-1)
    terms = _term(_prepare(metric, first), _prepare(metric, second), metric == "chi2", _TINY)
    return terms.sum(axis=-1)


def distance_matrix(metric: str, first: Array, second: Array) -> Array:
    """The distance from each row of `first` to each row of `second`, both float32."""
    xp = backend.namespace(first)
    if metric == "euclidean":
        squares = first @ (-2 * second).T
        squares += xp.sum(first * first, axis=1)[:, None]
        squares += xp.sum(second * second, axis=1)
        return xp.abs(squares)  # rounding can leave a zero just below 0
    first, second, chi2 = _prepare(metric, first), _prepare(metric, second), metric == "chi2"
    if backend.on_host(first):
        result = np.zeros((len(first), len(second)), np.float32)
        first, columns = np.ascontiguousarray(first), np.ascontiguousarray(second.T)
        spans = (slice(start, start + THREAD_ROWS) for start in range(0, len(first), THREAD_ROWS))
        map_in_threads(lambda rows: _sum_terms(first[rows], columns, chi2, result[rows]), spans)
        return result
    count, rows = first.shape[0], max(1, BROADCAST_ELEMENTS // second.size)
    blocks = (first[start : min(start + rows, count), None, :] for start in range(0, count, rows))
    return xp.concat([xp.sum(_term(block, second, chi2, _TINY), axis=2) for block in blocks])


@compiled(_term)
def _sum_terms(first: np.ndarray, columns: np.ndarray, chi2: bool, result: np.ndarray) -> None:
    tiny = np.float32(_TINY)
    for i in range(first.shape[0]):
        for k in range(first.shape[1]):
            value = first[i, k]
            for j in range(columns.shape[1]):
                result[i, j] += _term(value, columns[k, j], chi2, tiny)
