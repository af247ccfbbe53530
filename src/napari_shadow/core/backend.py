"""The one place that knows NumPy from CuPy. Dense code takes its namespace from its arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeAlias

import array_api_compat
import numpy as np

from napari_shadow.core.errors import ShadowError

Array: TypeAlias = Any  # a NumPy or CuPy array
DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Device:
    name: str
    reason: str
    put: Callable[[np.ndarray], Array]


CPU = Device("cpu", "it was asked for", np.asarray)


def choose_device(name: str, *, heavy: bool = False) -> Device:
    """`auto` takes a GPU only for `heavy` work: starting CUDA outlasts one photo's analysis."""
    if name not in DEVICES:
        raise ShadowError(f"There is no device called {name!r}; choose from {', '.join(DEVICES)}.")
    if name == "cpu":
        return CPU
    if name == "auto" and not heavy:
        return Device("cpu", "one photo is too little work for a GPU", np.asarray)
    gpu = _find_gpu()
    if isinstance(gpu, Device):
        return gpu
    if name == "cuda":
        raise ShadowError(f"The device 'cuda' cannot be used: {gpu}.")
    return Device("cpu", gpu, np.asarray)


def _find_gpu() -> Device | str:
    if find_spec("cupy") is None:
        return "CuPy is not installed (it comes with the extra cuda12 or cuda13)"
    try:
        import cupy

        card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    except (ImportError, RuntimeError) as error:
        return f"CuPy found no working GPU ({str(error).strip().splitlines()[0]})"
    return Device("cuda", f"CuPy found {card}", cupy.asarray)


def namespace(array: Array) -> Any:
    return np if on_host(array) else array_api_compat.array_namespace(array)


def on_host(array: Array) -> bool:
    return isinstance(array, np.ndarray)


def to_host(array: Array) -> np.ndarray:
    if array_api_compat.is_cupy_array(array):
        return array.get()
    return array if on_host(array) else np.from_dlpack(array)


def beside(values: np.ndarray, other: Array) -> Array:
    """Host `values` on the device that holds `other`."""
    return namespace(other).asarray(values, device=array_api_compat.device(other))


def fft(array: Array) -> Any:
    """The FFT module for `array`. SciPy's is several times faster than NumPy's in float32."""
    if on_host(array):
        import scipy.fft

        return scipy.fft
    return namespace(array).fft


def inverse_cholesky(matrix: Array) -> Array:
    """The lower-triangular W with WᵀW = matrix⁻¹. May overwrite the symmetric `matrix`."""
    if not on_host(matrix):
        linalg = namespace(matrix).linalg
        return linalg.inv(linalg.cholesky(matrix))
    from scipy.linalg import get_lapack_funcs

    factorise, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    # LAPACK reads the transpose in place, so its upper factor is our lower one.
    factor, failed = factorise(matrix.T, lower=False, overwrite_a=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return invert(factor, lower=False, overwrite_c=True)[0].T
