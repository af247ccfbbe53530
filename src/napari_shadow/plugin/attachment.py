"""What becomes of an output layer when its photo moves, or gets other pixels."""

from typing import Any

import numpy as np
from napari.layers import Labels, Points

from napari_shadow.plugin import edits
from napari_shadow.plugin.following import PLACEMENT, follow
from napari_shadow.plugin.origins import KEY, Origin, origin
from napari_shadow.plugin.state import state_of

SET_ASIDE = "(earlier photo)"


def place(layer: Any, source: Any) -> None:
    for name in PLACEMENT:
        if not np.array_equal(getattr(layer, name), getattr(source, name)):
            setattr(layer, name, getattr(source, name))
    if not np.array_equal(layer.affine.affine_matrix, source.affine.affine_matrix):
        layer.affine = np.array(source.affine.affine_matrix)


def attach(layer: Any, source: Any, record: Origin) -> None:
    """Make `layer` an output, which moves with its photo and does not outlive its pixels."""
    layer.metadata[KEY] = record
    follow(layer, source, moved=_move_along, changed=_retire)
    if record.unedited is not None:
        edits.record_painting(layer)
        for changed_by_hand in (layer.events.data, layer.events.paint):
            changed_by_hand.connect(_adopt)
        layer.events.data.connect(_forget_zone)


def _move_along(layer: Any, source: Any) -> None:
    if origin(layer) and layer.ndim == source.ndim:
        place(layer, source)


def _holds_marks(layer: Any, record: Origin) -> bool:
    """Of the Labels that have no computed values, all but the lazy stacks are the user's marks."""
    return isinstance(layer, Labels) and record.unedited is None and layer.ndim == 2


def _retire(layer: Any, source: Any) -> None:
    """What the user made is kept apart. What was only computed waits to be computed again."""
    if (record := origin(layer)) is None:
        return
    state_of(source).forget_results()
    if isinstance(layer, Points):
        if len(layer.data):
            set_aside(layer)
    elif _holds_marks(layer, record):
        if np.any(layer.data):
            set_aside(layer)
    elif record.unedited is not None and edits.is_edited(layer):
        set_aside(layer)
    else:
        record.stale, layer.visible = True, False


def _adopt(event: Any) -> None:
    """A stale layer that the user goes on to change is meant for the photo as it is now."""
    if record := origin(event.source):
        record.stale = False


def _forget_zone(event: Any) -> None:
    """A mask that the user assigned is all there to remove."""
    if record := origin(event.source):
        record.removal_zone = None


def set_aside(layer: Any) -> None:
    del layer.metadata[KEY]
    layer.name, layer.visible = f"{layer.name} {SET_ASIDE}", False
