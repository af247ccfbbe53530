"""Running the ONNX graphs that models hold."""

import weakref
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Device
from napari_shadow.core.errors import ShadowError

CPU_PROVIDER, GPU_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"
# TF32 would change the masks, and an exhaustive search would run again for each shape of photo.
GPU_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

_sessions: dict[tuple[int, bool], Any] = {}
_preparing = Lock()


def runtime_has_gpu() -> bool:
    """That takes the package onnxruntime-gpu, and onnx to restate the graph for it."""
    import onnxruntime

    return GPU_PROVIDER in onnxruntime.get_available_providers() and bool(find_spec("onnx"))


def _prepare(network: np.ndarray, on_gpu: bool) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Idle threads that spin would take the cores from the NumPy stages in between.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    graph, providers = network.tobytes(), list[Any]([CPU_PROVIDER])
    if on_gpu:
        from napari_shadow.core.float_graph import without_integers

        onnxruntime.preload_dlls()
        graph, providers = without_integers(graph), [(GPU_PROVIDER, GPU_OPTIONS), *providers]
    try:
        return onnxruntime.InferenceSession(graph, options, providers=providers)
    except Exception as error:
        if backend.is_out_of_memory(error):
            raise
        raise ShadowError("The model's network is damaged.") from error


def _session(network: np.ndarray, device: Device) -> Any:
    """Preparing a graph takes longer than running it, so a session lives as long as its model."""
    key = id(network), device.name != "cpu" and runtime_has_gpu()
    with _preparing:
        if key not in _sessions:
            _sessions[key] = _prepare(network, key[1])
            weakref.finalize(network, _sessions.pop, key, None)
    return _sessions[key]


def run_network(network: np.ndarray, device: Device, **images: np.ndarray) -> list[np.ndarray]:
    """H x W (x C) images in, H x W x C images out."""
    inputs = {
        name: backend.to_planes(np.atleast_3d(image).astype(np.float32, copy=False))[None]
        for name, image in images.items()
    }
    outputs = _session(network, device).run(None, inputs)
    return [np.ascontiguousarray(output[0].transpose(1, 2, 0)) for output in outputs]


def grid_shape(shape: tuple[int, int], cells: int, cell: int) -> tuple[int, int]:
    """The size nearest in proportions to `shape` that is about `cells` whole cells."""
    rows = min(max(1, round((cells * shape[0] / shape[1]) ** 0.5)), cells)
    return rows * cell, max(1, round(cells / rows)) * cell
