"""Which layers are on screen: one photo at a time, with its outputs in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from napari_shadow.plugin import frames, layers
from napari_shadow.plugin.origins import identity, origin
from napari_shadow.plugin.state import has_state, state_of

NO_TOOL = "pan_zoom"


def set_visible(layer: Any, visible: bool) -> None:
    """napari redraws a layer, and drops its tool, even if it is told what it already knows."""
    if layer is not None and layer.visible != visible:
        layer.visible = visible


def holds_tool(viewer: Any) -> bool:
    active = viewer.layers.selection.active
    return active is not None and active.mode != NO_TOOL


def put_tool_down(viewer: Any) -> None:
    if holds_tool(viewer):
        viewer.layers.selection.active.mode = NO_TOOL


@contextmanager
def keeping_tool(viewer: Any) -> Iterator[None]:
    """napari selects each new layer, which would take the brush out of the user's hand."""
    in_hand = viewer.layers.selection.active if holds_tool(viewer) else None
    yield
    if in_hand is not None:
        viewer.layers.selection.active = in_hand


def stack_on_top(viewer: Any, wanted: list[Any]) -> None:
    """Show these layers above the others, the last on top. Any that is None is skipped."""
    wanted = [layer for layer in wanted if layer is not None]
    for layer in wanted:
        set_visible(layer, True)
    if [layer for layer in viewer.layers if layer.visible][-len(wanted) :] == wanted:
        return
    active = viewer.layers.selection.active
    for layer in wanted:
        viewer.layers.move(viewer.layers.index(layer), len(viewer.layers))
    viewer.layers.selection.active = active  # so that painting can go on


def photo_of(viewer: Any, layer: Any) -> Any:
    """The photo or stack that `layer` is, or was made for. None if there is none."""
    record = None if layer is None else origin(layer)
    photo = layers.find(viewer, record.source) if record else layer
    return frames.whole_of(viewer, photo) if layers.is_photo(photo) else None


def first_photo(viewer: Any, layer: Any) -> Any:
    """A result can be worked on as a photo, and then belongs with the photo that it came from."""
    photo = photo_of(viewer, layer)
    return photo_of(viewer, photo) if photo is not None and origin(photo) else photo


def is_first_photo(layer: Any) -> bool:
    """Whether it is neither an output nor a frame of another layer."""
    return origin(layer) is None and frames.KEY not in layer.metadata


def family(viewer: Any, photo: Any) -> list[Any]:
    """A photo or a stack with all that was made for it, from the bottom up."""
    return [layer for layer in viewer.layers if first_photo(viewer, layer) == photo]


def _overlap(one: Any, other: Any) -> bool:
    (low, high), (other_low, other_high) = (x.extent.world[:, -2:] for x in (one, other))
    return bool(np.all((low <= other_high) & (other_low <= high)))


def bring_forward(viewer: Any, photo: Any) -> None:
    """Hide our other photos in the same place, and any colour photo that covers this one."""
    photo = first_photo(viewer, photo)
    if photo is None or viewer.canvas.grid.enabled:  # in a grid, nothing covers anything
        return
    is_above = False
    for other in viewer.layers:
        is_above |= other == photo
        if other != photo and photo_of(viewer, other) == other and _overlap(photo, other):
            covers = is_above and other.rgb and other.visible and other.opacity == 1
            if covers or (has_state(other) and state_of(other).is_worked_on):
                state_of(other).is_away = True
    if state_of(photo).is_away and viewer.layers.units is None:  # as for a map and a plain photo
        viewer.fit_to_view(layers=[photo])
    state_of(photo).is_away = False
    tidy(viewer)
    set_visible(photo, True)


def _is_away(viewer: Any, photo: Any) -> bool:
    """napari draws a 2-D layer on every frame of a stack, so other frames' photos are away too."""
    frame, whole = photo.metadata.get(frames.KEY), frames.whole_of(viewer, photo)
    is_other_frame = whole != photo and frame.index != frame.stack.index(viewer, whole)
    return state_of(whole).is_away or is_other_frame


def _show_again(viewer: Any, photo: Any) -> None:
    state = state_of(photo)
    for layer in (photo, *layers.outputs(viewer, photo)):
        if identity(layer) in state.hidden:
            set_visible(layer, True)
    state.hidden.clear()


def tidy(viewer: Any) -> None:
    """Hide the layers of each photo that is away, and restore those of any that has come back."""
    for photo in filter(has_state, list(viewer.layers)):
        if not _is_away(viewer, photo):
            _show_again(viewer, photo)
            continue
        for layer in (photo, *layers.outputs(viewer, photo)):
            if layer.visible:
                state_of(photo).hidden.append(identity(layer))
                layer.visible = False


@contextmanager
def updating(viewer: Any, photo: Any) -> Iterator[None]:
    """Let a result arrange its photo's layers, which stay hidden if that photo is away."""
    _show_again(viewer, photo)
    try:
        yield
    finally:
        tidy(viewer)
