"""The one place that knows NumPy from CuPy. Dense code takes its namespace from its arrays."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import array_api_compat
import cv2
import numpy as np

from napari_shadow.core.errors import in_brief

type Array = Any  # a NumPy or CuPy array
CACHED_ELEMENTS = 2**16
TINY_MATRIX, SMALL_MATRIX = 64, 3000
# Only CuPy's own pool raises MemoryError; CUDA, its libraries and ONNX Runtime say so in words.
OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED|Failed to allocate memory")


@dataclass(frozen=True)
class Device:
    name: str
    reason: str
    put: Callable[[Array], Array] = np.asarray
    release: Callable[[], object] | None = None  # hands unused memory back to other programs

    def __str__(self) -> str:
        return f"{self.name}, because {self.reason}"


CPU = Device("cpu", "it was asked for")


@cache
def find_gpu() -> Device:
    """The GPU, or else the CPU with the reason why there is none."""
    if find_spec("cupy") is None:
        return Device("cpu", "CuPy is not installed (it comes with the extra cuda12 or cuda13)")
    try:
        import cupy

        card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        _exercise(cupy.eye(2))
    except Exception as error:
        return Device("cpu", f"CuPy found no working GPU ({in_brief(error)})")
    release = cupy.get_default_memory_pool().free_all_blocks
    return Device("cuda", f"CuPy found {card}", cupy.asarray, release)


def _exercise(matrix: Array) -> None:
    """CuPy loads its compiler, cuBLAS, cuSOLVER and cuFFT on first use, and any may be missing."""
    to_host(fft(matrix).fftn(inverse_cholesky(matrix @ matrix + 1)))


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


def namespace(array: Array) -> Any:
    return np if on_host(array) else array_api_compat.array_namespace(array)


def on_host(array: Array) -> bool:
    return isinstance(array, np.ndarray | np.generic)


def to_host(array: Array) -> np.ndarray:
    if array_api_compat.is_cupy_array(array):
        return array.get()
    return array if on_host(array) else np.from_dlpack(array)


def on_device_of(values: Array, other: Array) -> Array:
    """`values` on the device that holds `other`."""
    return namespace(other).asarray(values, device=array_api_compat.device(other))


def clamp(array: Array, low: float, high: float) -> Array:
    if on_host(array):
        return array.clip(low, high)
    xp = namespace(array)  # whose `clip` waits for the GPU twice
    return xp.minimum(xp.maximum(array, low), high)


def exp(array: Array) -> Array:
    return _by_opencv(cv2.exp, array) if _suits_opencv(array) else namespace(array).exp(array)


def log(array: Array) -> Array:
    """Of positive, finite values."""
    return _by_opencv(cv2.log, array) if _suits_opencv(array) else namespace(array).log(array)


def as_floats(array: np.ndarray, bits: int = 32) -> np.ndarray:
    """A copy in floats of 16 or 32 bits. NumPy converts between them over ten times slower."""
    if array.dtype.kind != "f" or array.size <= 4:  # which OpenCV would take for a constant
        return array.astype(f"float{bits}")
    depth = cv2.CV_16F if bits == 16 else cv2.CV_32F
    return _by_opencv(lambda rows: cv2.multiply(rows, 1.0, dtype=depth), array)


def _suits_opencv(array: Array) -> bool:
    """Its exp and log of float32 are five times as fast as NumPy's."""
    return isinstance(array, np.ndarray) and array.dtype == np.float32 and array.size > 0


def _by_opencv(function: Callable[[np.ndarray], np.ndarray], array: np.ndarray) -> np.ndarray:
    return function(array.reshape(len(np.atleast_1d(array)), -1)).reshape(array.shape)


def row_blocks(matrix: Array) -> list[slice]:
    """Blocks of rows that fit in the CPU's cache. A GPU takes them all at once."""
    count, width = matrix.shape
    step = max(1, CACHED_ELEMENTS // width) if on_host(matrix) else count
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def bin_sums(bins: Array, weights: Array, count: int) -> Array:
    """The sum of the float64 `weights` in each of `count` bins."""
    xp = namespace(bins)
    bins, weights = xp.reshape(bins, (-1,)), xp.reshape(weights, (-1,))
    if on_host(bins):
        return np.bincount(bins, weights, count)
    # By sorting: a GPU's atomic additions would round differently on every run.
    order = xp.argsort(bins)
    running = xp.cumulative_sum(xp.take(weights, order), include_initial=True)
    edges = xp.searchsorted(xp.take(bins, order), on_device_of(np.arange(count + 1), bins))
    sums = xp.take(running, edges)
    return xp.maximum(sums[1:] - sums[:-1], 0.0)


def to_planes(image: Array) -> Array:
    """H x W x C floats as C x H x W, in which NumPy broadcasts several times faster."""
    if not on_host(image):
        return namespace(image).stack([image[..., c] for c in range(image.shape[2])])
    planes = np.empty((image.shape[2], *image.shape[:2]), image.dtype)
    cv2.split(image, list(planes))
    return planes


def from_planes(planes: Array) -> Array:
    if on_host(planes):
        return np.atleast_3d(cv2.merge(list(planes)))
    xp = namespace(planes)
    return xp.stack(xp.unstack(planes), axis=2)


def fft(array: Array) -> Any:
    """The FFT module for `array`. SciPy's is several times faster than NumPy's in float32."""
    if on_host(array):
        import scipy.fft

        return scipy.fft
    return namespace(array).fft


def inverse_cholesky(matrix: Array) -> Array:
    """The upper-triangular V with VVᵀ = matrix⁻¹. May overwrite the symmetric `matrix`."""
    if not on_host(matrix) or len(matrix) <= TINY_MATRIX:
        return _inverse_of_factor(matrix).T
    # SciPy brings a second BLAS, whose threads fight NumPy's for longer than a small matrix takes.
    if len(matrix) <= SMALL_MATRIX:
        return _by_halves(matrix)
    from scipy.linalg import get_lapack_funcs

    factorise, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    # LAPACK reads the transpose in place, so its lower factor is our upper one.
    factor, failed = factorise(matrix.T, lower=True, overwrite_a=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return invert(factor, lower=True, overwrite_c=True)[0].T


def _by_halves(matrix: np.ndarray) -> np.ndarray:
    """`inverse_cholesky` in place, by matrix products."""
    first, second = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    matrix[first, first] = top = inverse_cholesky(matrix[first, first])
    coupling = matrix[second, first] @ top
    matrix[second, second] -= coupling @ coupling.T
    matrix[second, second] = bottom = inverse_cholesky(matrix[second, second])
    matrix[first, second], matrix[second, first] = top @ (coupling.T @ -bottom), 0
    return matrix


def _failures_raised(matrix: Array) -> AbstractContextManager[None]:
    """Left alone, CuPy answers a failed factorisation with wrong numbers."""
    if not array_api_compat.is_cupy_array(matrix):
        return nullcontext()
    import cupyx

    return cupyx.errstate(linalg="raise")


def solve(matrix: Array, side: Array) -> Array:
    with _failures_raised(matrix):
        return namespace(matrix).linalg.solve(matrix, side)


def _inverse_of_factor(matrix: Array) -> Array:
    with _failures_raised(matrix):
        lower = namespace(matrix).linalg.cholesky(matrix)
    if not array_api_compat.is_cupy_array(lower):
        return namespace(lower).linalg.inv(lower)
    import cupy
    from cupyx.scipy.linalg import solve_triangular

    identity = cupy.eye(len(lower), dtype=lower.dtype, order="F")
    return solve_triangular(lower, identity, lower=True, overwrite_b=True)
