"""The soft matte as a layer that can be painted: its labels are percentages of shadow."""

from typing import Any

import numpy as np
from napari.utils.colormaps import DirectLabelColormap

from napari_shadow.plugin import layers

ROLE = "matte"
FULL = 100


def is_matte(layer: Any) -> bool:
    origin = layers.origin(layer)
    return origin is not None and origin.role == ROLE


def _percent(matte: np.ndarray) -> np.ndarray:
    return np.rint(matte * FULL).astype(np.uint8)


def show_matte(viewer: Any, source: Any, matte: np.ndarray) -> Any:
    is_new = layers.output(viewer, source, ROLE) is None
    greys: dict[int | None, Any] = {level: (level / FULL,) * 3 + (1.0,) for level in range(1, FULL)}
    colours = DirectLabelColormap(color_dict={0: "transparent", None: "white", **greys})
    layer = layers.show_labels(viewer, source, ROLE, _percent(matte), colormap=colours)
    layer.metadata[layers.KEY].exact = matte
    if is_new:
        layer.selected_label = FULL
    return layer


def read_matte(layer: Any) -> np.ndarray:
    """The exact matte, except where the user has painted."""
    origin = layer.metadata[layers.KEY]
    painted = np.minimum(layer.data, FULL) / np.float32(FULL)
    return np.where(layer.data == origin.unedited, origin.exact, painted)
