"""The soft matte as a layer that can be painted: its labels are percentages of shadow."""

from typing import Any

import numpy as np

from napari_shadow.plugin import edits, layers, origins, outputs, roles

ROLE = roles.MATTE
FULL = roles.FULL_MATTE


def is_matte(layer: Any) -> bool:
    origin = origins.origin(layer)
    return origin is not None and origin.role == ROLE


def _percent(matte: np.ndarray) -> np.ndarray:
    return np.rint(matte * FULL).astype(np.uint8)


def show_matte(viewer: Any, source: Any, matte: np.ndarray) -> Any:
    is_new = layers.output(viewer, source, ROLE, even_stale=True) is None
    layer = outputs.show_labels(viewer, source, ROLE, _percent(matte))
    layer.metadata[origins.KEY].exact = matte
    if is_new:
        layer.selected_label = FULL
    return layer


def read_matte(layer: Any) -> np.ndarray:
    return combine(layer.data, layer.metadata[origins.KEY])


def combine(labels: np.ndarray, origin: origins.Origin) -> np.ndarray:
    """The exact matte, except where the user has painted."""
    painted = np.minimum(labels, FULL) / np.float32(FULL)
    if origin.exact is None or origin.exact.shape != labels.shape:
        return painted
    return np.where(edits.edited(labels, origin), painted, origin.exact)
