"""Running the ONNX graphs that models hold."""

import sys
import warnings
import weakref
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Device
from napari_shadow.core.errors import ShadowError, in_brief
from napari_shadow.core.threads import ABREAST, own_cores

CPU_PROVIDER, GPU_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"
# TF32 would change the masks, and an exhaustive search would run again for each shape of photo.
GPU_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

_sessions: dict[tuple[int, bool, int], Any] = {}
_preparing = Lock()


def _open(graph: bytes, on_gpu: bool, threads: int = 0) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case another package imported it before us
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads  # 0 is one for each core
    # Idle threads that spin would take the cores from the NumPy stages in between.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The runtime has a second format, which the check for external data does not read.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    providers = [(GPU_PROVIDER, GPU_OPTIONS), CPU_PROVIDER] if on_gpu else [CPU_PROVIDER]
    return onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=0)


@cache
def network_device() -> Device:
    """Where the networks run while the arrays are on a GPU, found by running a convolution."""
    import onnxruntime

    if GPU_PROVIDER not in onnxruntime.get_available_providers() or not find_spec("onnx"):
        return Device("cpu", "they need onnxruntime-gpu and onnx")
    from napari_shadow.core.float_graph import probe_graph

    try:
        with redirect_stdout(sys.stderr):  # it prints what is missing, and stdout may hold JSON
            onnxruntime.preload_dlls()
            session = _open(probe_graph(), on_gpu=True)
        if GPU_PROVIDER not in session.get_providers():
            return Device("cpu", "ONNX Runtime could not load the CUDA and cuDNN that it needs")
        session.run(None, {"image": np.ones((1, 1, 4, 4), np.float32)})
    except Exception as error:
        return Device("cpu", f"ONNX Runtime cannot compute on the GPU ({in_brief(error)})")
    return Device("cuda", "ONNX Runtime computed on it")


def _prepare(network: np.ndarray, on_gpu: bool, threads: int) -> Any:
    if on_gpu:
        from napari_shadow.core.float_graph import without_integers

        session = _open(without_integers(network.tobytes()), on_gpu=True)
        if GPU_PROVIDER in session.get_providers():
            return session
        warnings.warn("ONNX Runtime kept a network off the GPU; it runs on the CPU.", stacklevel=2)
    return _open(network.tobytes(), False, threads)


def _session(network: np.ndarray, on_gpu: bool) -> Any:
    """Preparing a graph takes longer than running it, so a session lives as long as its model."""
    threads = 0 if on_gpu or ABREAST.get() == 1 else own_cores()
    key = id(network), on_gpu, threads
    with _preparing:
        if key not in _sessions:
            _sessions[key] = _prepare(network, on_gpu, threads)
            weakref.finalize(network, _sessions.pop, key, None)
    return _sessions[key]


def run_network(network: np.ndarray, device: Device, **images: np.ndarray) -> dict[str, np.ndarray]:
    """H x W (x C) images in, and H x W x C images out, all by the names that the graph uses."""
    inputs = {
        name: backend.to_planes(np.atleast_3d(image).astype(np.float32, copy=False))[None]
        for name, image in images.items()
    }
    on_gpu = device.name != "cpu" and network_device().name != "cpu"
    try:
        session = _session(network, on_gpu)
        return {
            output.name: np.ascontiguousarray(values[0].transpose(1, 2, 0))
            for output, values in zip(session.get_outputs(), session.run(None, inputs), strict=True)
        }
    except Exception as error:
        if isinstance(error, ImportError) or (on_gpu and backend.is_out_of_memory(error)):
            raise
        raise ShadowError(
            f"The model's network is damaged, or cannot run here ({in_brief(error)})."
        ) from error


def grid_shape(shape: tuple[int, int], cells: int, cell: int) -> tuple[int, int]:
    """The size nearest in proportions to `shape` that is about `cells` whole cells."""
    rows = min(max(1, round((cells * shape[0] / shape[1]) ** 0.5)), cells)
    return rows * cell, max(1, round(cells / rows)) * cell
