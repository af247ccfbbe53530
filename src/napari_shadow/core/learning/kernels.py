"""Sums of extended Gaussian kernels (equations 8 and 9), and classifiers built on them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device
from napari_shadow.core.learning.distances import METRICS, distance_matrix, paired_distances
from napari_shadow.core.learning.platt import Sigmoid

Parts = dict[str, np.ndarray]  # one row per region, for each base kernel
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
    exponents = backend.clamp(distances * (-1 / sigma), -LARGEST_EXPONENT, 0)
    return backend.namespace(distances).exp(exponents)


def _in_float32(rows: Array, device: Device) -> Array:
    """Stored supports are float16; what is on a device already is float32."""
    return device.put(rows.astype(np.float32, copy=False)) if backend.on_host(rows) else rows


def weighted_sum(kernel: Kernel, distances: Iterable[Array]) -> Array:
    """The kernel's values, from each base kernel's `distances`."""
    total: Array = 0.0
    for base, each in zip(kernel, distances, strict=True):
        values = extended_gaussian(each, base.sigma)
        values *= base.weight
        values += total
        total = values
    return total


def kernel_matrix(kernel: Kernel, first: Parts, second: Parts, device: Device) -> Array:
    sides = [
        [_in_float32(parts[base.part], device) for parts in (first, second)] for base in kernel
    ]
    return weighted_sum(
        kernel, (distance_matrix(b.metric, *pair) for b, pair in zip(kernel, sides, strict=True))
    )


def paired_kernel(kernel: Kernel, parts: Parts, pairs: np.ndarray) -> np.ndarray:
    """K(Rᵢ, Rⱼ) for each pair of rows."""
    return weighted_sum(
        kernel, (paired_distances(base.metric, *parts[base.part][pairs.T]) for base in kernel)
    )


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
        if not parts[self.kernel[0].part].shape[0]:
            return np.zeros(0)
        values = kernel_matrix(self.kernel, scaled(parts, self.scales), self.supports, device)
        return backend.to_host(values @ device.put(self.alphas)).astype(float) + self.bias

    def probabilities(self, parts: Parts, device: Device = backend.CPU) -> np.ndarray:
        return self.sigmoid(self.scores(parts, device))


def unit_scales(vectors: np.ndarray) -> np.ndarray:
    """The factors that give each column unit variance."""
    return (1 / np.maximum(vectors.std(axis=0), 1e-2)).astype(np.float32)


def scaled(parts: Parts, scales: Parts) -> Parts:
    return parts | {
        name: parts[name] * backend.on_device_of(factors, parts[name])
        for name, factors in scales.items()
    }
