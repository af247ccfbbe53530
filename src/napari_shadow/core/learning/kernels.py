"""Sums of extended Gaussian kernels (equations 8 and 9), and classifiers built on them."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device
from napari_shadow.core.learning.distances import METRICS, distance_matrix, paired_distances
from napari_shadow.core.learning.platt import Sigmoid

Parts = dict[str, np.ndarray]
LARGEST_EXPONENT = 30.0  # smaller kernel values would be denormal in products, and slow


@dataclass(frozen=True)
class BaseKernel:
    part: str
    metric: str
    weight: float
    sigma: float

    def __post_init__(self) -> None:
        if self.metric not in METRICS or not self.sigma > 0 or not self.weight >= 0:
            raise ValueError(f"the kernel for {self.part!r} is invalid")


Kernel = tuple[BaseKernel, ...]


def extended_gaussian(distances: Array, sigma: float) -> Array:
    xp = backend.namespace(distances)
    return xp.exp(xp.clip(distances * (-1 / sigma), -LARGEST_EXPONENT, None))


def kernel_matrix(kernel: Kernel, first: Parts, second: Parts, device: Device) -> Array:
    total: Array = 0.0
    for base in kernel:
        rows, columns = (
            device.put(parts[base.part].astype(np.float32, copy=False)) for parts in (first, second)
        )
        values = extended_gaussian(distance_matrix(base.metric, rows, columns), base.sigma)
        values *= base.weight
        values += total
        total = values
    return total


def paired_kernel(kernel: Kernel, parts: Parts, pairs: np.ndarray) -> np.ndarray:
    """K(Rᵢ, Rⱼ) for each pair of rows."""
    total = np.zeros(len(pairs))
    for base in kernel:
        first, second = parts[base.part][pairs[:, 0]], parts[base.part][pairs[:, 1]]
        if base.metric == "euclidean":
            distances = ((first - second) ** 2).sum(axis=1)
        else:
            distances = paired_distances(base.metric, first, second)
        total += base.weight * extended_gaussian(distances, base.sigma)
    return total


@dataclass(frozen=True)
class KernelClassifier:
    """A fitted SVM or LSSVM with Platt scaling. Vector parts are multiplied by `scales` first."""

    kernel: Kernel
    scales: Parts
    supports: Parts
    alphas: np.ndarray
    bias: float
    sigmoid: Sigmoid

    def __post_init__(self) -> None:
        shapes = [self.supports[base.part].shape for base in self.kernel]
        if not shapes or any(len(s) != 2 or s[:1] != self.alphas.shape for s in shapes):
            raise ValueError("a classifier's arrays do not fit together")
        if any(s.shape != self.supports[part].shape[1:] for part, s in self.scales.items()):
            raise ValueError("a classifier's scales do not fit its features")

    def scores(self, parts: Parts, device: Device = backend.CPU) -> np.ndarray:
        if not len(parts[self.kernel[0].part]):
            return np.zeros(0)
        values = kernel_matrix(self.kernel, scaled(parts, self.scales), self.supports, device)
        return backend.to_host(values @ device.put(self.alphas)).astype(float) + self.bias

    def probabilities(self, parts: Parts, device: Device = backend.CPU) -> np.ndarray:
        return self.sigmoid(self.scores(parts, device))


def unit_scales(vectors: np.ndarray) -> np.ndarray:
    """The factors that give each column unit variance."""
    return (1 / np.maximum(vectors.std(axis=0), 1e-2)).astype(np.float32)


def scaled(parts: Parts, scales: Parts) -> Parts:
    return parts | {name: parts[name] * factors for name, factors in scales.items()}
