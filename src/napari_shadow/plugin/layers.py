"""Reading photos from layers, and keeping one output layer of each role for each photo.

Layers are known by their unique id, which survives renaming, reordering and napari's proxies.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils.colormaps import DirectLabelColormap

from napari_shadow.core.errors import ShadowError

KEY = "napari-shadow"
MASK = "shadows"
RESULT = "shadow-free"
MASK_COLOUR = "#00b4ff"
PLACEMENT = ("scale", "translate", "rotate", "shear", "units", "axis_labels")


@dataclass
class Origin:
    """Kept in an output layer's metadata."""

    layer: str  # a duplicate carries this too, but is the user's own
    source: str
    role: str
    unedited: np.ndarray | None = None  # where an editable layer differs from it, the user painted
    exact: np.ndarray | None = None  # the values that a Labels layer shows rounded


def identity(layer: Any) -> str:
    return str(layer.unique_id)


def find(viewer: Any, wanted: str | None) -> Any:
    return next((layer for layer in viewer.layers if identity(layer) == wanted), None)


def origin(layer: Any) -> Origin | None:
    found = layer.metadata.get(KEY)
    return found if found and found.layer == identity(layer) else None


def output(viewer: Any, source: Any, role: str) -> Any:
    for layer in viewer.layers:
        if (found := origin(layer)) and (found.source, found.role) == (identity(source), role):
            return layer
    return None


def is_photo(layer: Any) -> bool:
    found = origin(layer)
    return isinstance(layer, Image) and (found is None or found.role == RESULT)


def finest(layer: Any) -> Any:
    """A 2-D layer's data at full resolution. It may be lazy: read it off the GUI thread."""
    if layer.ndim != 2:
        raise ShadowError(f"The layer {layer.name} is a stack; choose a single RGB or grey photo.")
    return layer.data[0] if layer.multiscale else layer.data


def place(layer: Any, source: Any) -> None:
    for name in PLACEMENT:
        if not np.array_equal(getattr(layer, name), getattr(source, name)):
            setattr(layer, name, getattr(source, name))
    if not np.array_equal(layer.affine.affine_matrix, source.affine.affine_matrix):
        layer.affine = np.array(source.affine.affine_matrix)


def add_output(viewer: Any, source: Any, role: str, kind: type, data: Any, **style: Any) -> Any:
    # Placed at birth: napari warns about a layer whose units differ from the others'.
    placement = {name: getattr(source, name) for name in PLACEMENT}
    affine = np.array(source.affine.affine_matrix)
    layer = kind(data, name=f"{source.name} {role}", affine=affine, **placement, **style)
    layer.metadata[KEY] = Origin(identity(layer), identity(source), role)
    return viewer.add_layer(layer)


def bring_to_front(viewer: Any, layer: Any) -> None:
    layer.visible = True
    index = [identity(other) for other in viewer.layers].index(identity(layer))
    viewer.layers.move(index, len(viewer.layers))


def show_image(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    layer = output(viewer, source, role)
    if layer is None:
        return add_output(viewer, source, role, Image, data, rgb=data.ndim == 3, **style)
    layer.data = data
    place(layer, source)
    return layer


def show_labels(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    """Update the layer except where the user has painted."""
    layer = output(viewer, source, role)
    if layer is not None and layer.data.shape != data.shape:
        del layer.metadata[KEY]  # its edits fit the photo no more, so it is left to the user
        layer = None
    if layer is None:
        layer = add_output(viewer, source, role, Labels, data.copy(), **style)
        layer.metadata[KEY].unedited = data.copy()
        return layer
    # In place: assigning `data` would leave an undo history that corrupts the new contents.
    unedited = layer.metadata[KEY].unedited
    untouched = layer.data == unedited
    np.copyto(layer.data, data, where=untouched, casting="unsafe")
    np.copyto(unedited, data, where=untouched)
    place(layer, source)
    layer.refresh()
    return layer


def show_mask(viewer: Any, source: Any, mask: np.ndarray) -> Any:
    colours = DirectLabelColormap(color_dict={0: "transparent", None: MASK_COLOUR})
    return show_labels(viewer, source, MASK, mask.view(np.uint8), colormap=colours, opacity=0.45)


def is_edited(layer: Any) -> bool:
    return not np.array_equal(layer.data, layer.metadata[KEY].unedited)


def discard_edits(layer: Any) -> None:
    """As one step that undo takes back."""
    unedited = layer.metadata[KEY].unedited
    edited = np.nonzero(layer.data != unedited)
    layer.data_setitem(edited, unedited[edited])
