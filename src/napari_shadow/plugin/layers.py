"""Finding a photo's layers in the viewer, and reading them."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels

from napari_shadow.core.errors import ShadowError
from napari_shadow.plugin.origins import KEY, identity, origin
from napari_shadow.plugin.roles import PREVIEWS, RESULT


def find(viewer: Any, wanted: str | None) -> Any:
    return next((layer for layer in viewer.layers if identity(layer) == wanted), None)


def output(viewer: Any, source: Any, role: str, *, even_stale: bool = False) -> Any:
    found = outputs(viewer, source, even_stale=even_stale)
    return next((layer for layer in found if layer.metadata[KEY].role == role), None)


def on_screen(viewer: Any, source: Any, role: str) -> Any:
    """The output, or the preview that stands for it on a large picture. It is not for reading."""
    return output(viewer, source, role) or output(viewer, source, PREVIEWS[role])


def outputs(viewer: Any, source: Any, *, even_stale: bool = False) -> list[Any]:
    wanted = identity(source)
    return [
        layer
        for layer in viewer.layers
        if (o := origin(layer)) and o.source == wanted and (even_stale or not o.stale)
    ]


def is_photo(layer: Any) -> bool:
    return isinstance(layer, Image) and ((found := origin(layer)) is None or found.role == RESULT)


def finest(layer: Any) -> Any:
    """A 2-D layer's data at full resolution. It may be lazy: read it off the GUI thread."""
    if layer.ndim != 2:
        raise ShadowError(f"The layer {layer.name} is a stack; choose a single RGB or grey photo.")
    if (record := origin(layer)) and record.role in PREVIEWS.values():
        raise ShadowError(f"The layer {layer.name} holds only the part that is on screen.")
    return layer.data[0] if layer.multiscale else layer.data


def mask_values(layer: Any) -> np.ndarray:
    """A copy, since the user may paint while a job runs. On a Labels layer, any label is shadow."""
    values = np.array(finest(layer))
    return values != 0 if isinstance(layer, Labels) else values


def to_world(layer: Any, axes: tuple[int, ...] = (0, 1)) -> np.ndarray:
    """The layer's whole transform on some of its axes, as an affine matrix."""
    start = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    linear = np.transpose([layer.data_to_world(step) - start for step in np.eye(layer.ndim)])
    affine = np.eye(len(axes) + 1)
    affine[:-1, :-1], affine[:-1, -1] = linear[np.ix_(axes, axes)], start[list(axes)]
    return affine
