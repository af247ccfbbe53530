"""Making layers from results: one layer of each role for each photo."""

from functools import cache
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from napari_shadow.plugin import edits, frames, outline
from napari_shadow.plugin.attachment import attach, place, set_aside
from napari_shadow.plugin.following import PLACEMENT
from napari_shadow.plugin.layers import finest, output
from napari_shadow.plugin.origins import KEY, Origin, identity
from napari_shadow.plugin.photo_layers import stored_orientation
from napari_shadow.plugin.roles import MARKS, MASK, RESULT, brush_size, label_colours
from napari_shadow.plugin.screen import keeping_tool, set_visible, stack_on_top
from napari_shadow.plugin.state import state_of

MARKS_OPACITY = 0.8


def _labels_to_reuse(viewer: Any, source: Any, role: str, shape: tuple[int, ...]) -> Any:
    layer = output(viewer, source, role, even_stale=True)
    if layer is None:
        return None
    is_computed = layer.metadata[KEY].unedited is not None
    if layer.data.shape != shape or (is_computed and not edits.is_editable(layer)):
        _give_up(viewer, layer)
        return None
    return layer


def placement_of(source: Any) -> dict[str, Any]:
    placement = {name: getattr(source, name) for name in PLACEMENT}
    return placement | {"affine": np.array(source.affine.affine_matrix)}


def _give_up(viewer: Any, layer: Any) -> None:
    """For an output that cannot take its next contents."""
    if layer.metadata[KEY].stale:  # so it holds nothing of the user's
        viewer.layers.remove(layer.name)
    else:
        set_aside(layer)


def _renew(layer: Any, source: Any) -> Any:
    if layer.metadata[KEY].stale:
        layer.metadata[KEY].stale = False
        set_visible(layer, True)
    place(layer, source)
    return layer


@cache
def prepare_labels() -> None:
    """napari imports Numba and pandas for its first Labels layer. Call this from a worker."""
    Labels(np.zeros((1, 1), np.uint8), **label_colours(MASK))


def add_output(viewer: Any, source: Any, role: str, kind: type, data: Any, **style: Any) -> Any:
    # Placed at birth: napari warns about a layer whose units differ from the others'.
    if kind is Labels:
        style |= label_colours(role)
    layer = kind(data, name=f"{source.name} {role}", **placement_of(source), **style)
    state_of(source)
    record = Origin(identity(layer), identity(source), role, orientation=stored_orientation(source))
    if kind is Labels and role not in MARKS:
        record.unedited = data.copy()
    attach(layer, source, record)
    with keeping_tool(viewer):
        return viewer.add_layer(layer)


def show_image(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    layer = output(viewer, source, role, even_stale=True)
    if layer is not None and layer.rgb != (data.ndim == 3):
        _give_up(viewer, layer)  # napari cannot turn a grey layer into a colour one
        layer = None
    if layer is None:
        return add_output(viewer, source, role, Image, data, rgb=data.ndim == 3, **style)
    layer.data = data
    if layer.metadata[KEY].stale:
        for name, value in style.items():
            setattr(layer, name, value)
    return _renew(layer, source)


def show_labels(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    """Update the layer except where the user has painted."""
    layer = _labels_to_reuse(viewer, source, role, data.shape)
    if layer is None:
        return add_output(viewer, source, role, Labels, data.copy(), **style)
    edits.update(layer, data)
    return _renew(layer, source)


def show_mask(
    viewer: Any, source: Any, mask: np.ndarray, removal_zone: np.ndarray | None = None
) -> Any:
    layer = show_labels(viewer, source, MASK, mask.view(np.uint8), opacity=outline.FILL_OPACITY)
    layer.metadata[KEY].removal_zone = removal_zone
    style_mask(viewer, source)
    return layer


def style_mask(viewer: Any, source: Any) -> None:
    """Filled on a bare photo, and an outline on a result."""
    if (mask := output(viewer, source, MASK)) is not None:
        outline.set_outline(mask, output(viewer, source, RESULT) is not None)


def show_result(
    viewer: Any, source: Any, pixels: np.ndarray, bands: tuple[int, ...] | None
) -> None:
    """`bands` says which are the colours, if `pixels` has others too."""
    style = {"contrast_limits": source.contrast_limits, "gamma": source.gamma}
    show_image(viewer, source, RESULT, pixels[..., list(bands)] if bands else pixels, **style)
    if bands:
        frames.show_all_bands(viewer, source, pixels)


def take_brush(viewer: Any, source: Any, role: str, label: int) -> Any:
    """Make the photo's layer of marks ready to paint `label` on."""
    shape = finest(source).shape[:2]
    layer = _labels_to_reuse(viewer, source, role, shape)
    if layer is None:
        blank = np.zeros(shape, np.uint8)
        layer = add_output(viewer, source, role, Labels, blank, opacity=MARKS_OPACITY)
        layer.brush_size = brush_size(shape)
    style_mask(viewer, source)
    stack_on_top(viewer, [output(viewer, source, MASK), layer])
    viewer.layers.selection.active = layer
    layer.selected_label, layer.mode = label, "paint"
    return layer
