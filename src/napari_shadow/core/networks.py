"""Running the ONNX graphs that models hold."""

import weakref
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError

_sessions: dict[int, Any] = {}


def _session(network: np.ndarray) -> Any:
    """Preparing a graph takes longer than running it, so a session lives as long as its model."""
    if id(network) not in _sessions:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads that spin would take the cores from the NumPy stages in between.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            session = onnxruntime.InferenceSession(
                network.tobytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise ShadowError("The model's network is damaged.") from error
        _sessions[id(network)] = session
        weakref.finalize(network, _sessions.pop, id(network), None)
    return _sessions[id(network)]


def run_network(network: np.ndarray, **images: np.ndarray) -> list[np.ndarray]:
    """H x W (x C) images in, H x W x C images out."""
    inputs = {
        name: np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1)[None], np.float32)
        for name, image in images.items()
    }
    outputs = _session(network).run(None, inputs)
    return [np.ascontiguousarray(output[0].transpose(1, 2, 0)) for output in outputs]


def grid_shape(shape: tuple[int, int], cells: int, cell: int) -> tuple[int, int]:
    """The size nearest in proportions to `shape` that is about `cells` whole cells."""
    rows = min(max(1, round((cells * shape[0] / shape[1]) ** 0.5)), cells)
    return rows * cell, max(1, round(cells / rows)) * cell
