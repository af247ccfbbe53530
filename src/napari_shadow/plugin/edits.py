"""Which pixels of a computed Labels layer the user has painted, through undo and redo.

napari forgets the part of a stroke that changes nothing, and has no public way to learn of it. So
our own layers get their own versions of two of its private methods. A napari without those still
keeps every edit that differs from the computed value.
"""

import weakref
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy  # which loads ndimage at its first use
from napari.layers import Labels

from napari_shadow.core.masks import UNMARKED
from napari_shadow.plugin.origins import Origin, origin, unwrapped

NEEDED = (
    "_apply_mask_to_data",
    "_replay_masked_atom",
    "_history_atom_for_mask_paint",
    "_get_preserve_labels_source_label",
    "_save_history",
)
CAN_RECORD = all(hasattr(Labels, name) for name in NEEDED)
Window = tuple[slice, ...]


@dataclass(frozen=True)
class _Step:
    """The pixels `reached` within `window`: their values, and whether those count as painted."""

    window: Window
    reached: np.ndarray
    before: tuple[Any, Any]
    after: tuple[Any, Any]


_steps: dict[int, _Step] = {}  # by the id of the old values that napari's undo history holds


def edited(labels: np.ndarray, record: Origin) -> np.ndarray:
    """Where the user painted, or wrote to the array directly."""
    differs = labels != record.unedited
    return differs if record.painted is None else differs | record.painted


def is_editable(layer: Any) -> bool:
    """Whether the layer is a computed one whose array still fits its record."""
    record, data = origin(layer), layer.data
    return (
        record is not None
        and record.unedited is not None
        and isinstance(data, np.ndarray)
        and data.flags.writeable
        and data.shape == record.unedited.shape
    )


def _record(layer: Any) -> Any:
    record = origin(layer)
    assert record
    if record.painted is None:
        record.painted = np.zeros(layer.data.shape, bool)
    return record


def is_edited(layer: Any) -> bool:
    return not is_editable(layer) or bool(edited(layer.data, _record(layer)).any())


def update(layer: Any, computed: np.ndarray) -> None:
    """Show `computed`, except where the user has painted."""
    record = _record(layer)
    record.painted = edited(layer.data, record)
    # In place: assigning `data` would leave an undo history that corrupts the new contents.
    where = ~record.painted if record.painted.any() else True  # a plain copy is much faster
    np.copyto(layer.data, computed, where=where, casting="unsafe")
    np.copyto(record.unedited, computed, casting="unsafe")
    layer.refresh()


def yield_to_strokes(layer: Any, fresh: np.ndarray, strokes: np.ndarray) -> None:
    """Give up the edits at the flat places `fresh`, and bring back those whose stroke has gone."""
    record, data = _record(layer), layer.data.flat
    painted, unedited = record.painted.flat, record.unedited.flat
    places, values = record.covered or (fresh[:0], data[fresh[:0]])
    is_bare = strokes.flat[places] == UNMARKED
    returns = is_bare & ~painted[places]
    data[places[returns]], painted[places[returns]] = values[returns], True
    lost = fresh[painted[fresh] | (data[fresh] != unedited[fresh])]
    record.covered = np.append(places[~is_bare], lost), np.append(values[~is_bare], data[lost])
    painted[lost], unedited[lost] = False, data[lost]


def discard(layer: Any) -> None:
    """As one step that undo takes back."""
    layer, record = unwrapped(layer), _record(layer)
    reached, record.covered = edited(layer.data, record), None
    if CAN_RECORD:
        _write(layer, reached, record.unedited, painted=False)
        layer.refresh()
    else:
        layer.data_setitem(np.nonzero(reached), record.unedited[reached])
        record.painted[:] = False


def record_painting(layer: Any) -> None:
    if CAN_RECORD:
        layer = unwrapped(layer)
        layer._apply_mask_to_data = partial(_paint, layer)
        layer._replay_masked_atom = partial(_replay, layer)
        layer.data_setitem = partial(_set_items, layer)


def _paint(
    layer: Any, region: np.ndarray, reached: np.ndarray, label: int, window: Window
) -> np.ndarray | None:
    """Every brush, eraser, polygon and fill ends here."""
    if not is_editable(layer):
        return Labels._apply_mask_to_data(layer, region, reached, label, window)
    if layer.preserve_labels:
        reached = reached & np.isin(region, (label, layer._get_preserve_labels_source_label(label)))
    if not reached.any():
        return None
    _take_step(layer, window, reached.copy(), label, painted=True)
    return reached


def _set_items(layer: Any, indices: Any, value: Any, refresh: bool = True) -> None:
    if not is_editable(layer):
        Labels.data_setitem(layer, indices, value, refresh)
        return
    reached, values = np.zeros(layer.data.shape, bool), np.zeros_like(layer.data)
    reached[indices], values[indices] = True, value
    _write(layer, reached, values, painted=True)
    if refresh:
        layer.refresh()


def _write(layer: Any, reached: np.ndarray, values: np.ndarray, *, painted: bool) -> None:
    for window in scipy.ndimage.find_objects(reached.view(np.uint8)):  # one box, or none
        inside = reached[window].copy()
        _take_step(layer, window, inside, values[window][inside], painted=painted)


def _take_step(
    layer: Any, window: Window, reached: np.ndarray, values: Any, *, painted: bool
) -> None:
    record, region = _record(layer), layer.data[window]
    old = region[reached]
    was_painted = record.painted[window][reached] | (old != record.unedited[window][reached])
    entry = layer._history_atom_for_mask_paint(window, region, reached, values)
    key = id(entry.old_values)
    step = _steps[key] = _Step(window, reached, (old, was_painted), (values, painted))
    weakref.finalize(entry.old_values, _steps.pop, key)
    _restore(layer, step, *step.after)
    layer._save_history(entry)


def _replay(layer: Any, entry: Any, undoing: bool) -> None:
    step = _steps.get(id(entry.old_values))
    if step is None or not is_editable(layer):
        Labels._replay_masked_atom(layer, entry, undoing)
    else:
        _restore(layer, step, *(step.before if undoing else step.after))


def _restore(layer: Any, step: _Step, values: Any, painted: Any) -> None:
    """An unpainted pixel gets today's computed value, not the one that it had at the time."""
    record, window, reached = _record(layer), step.window, step.reached
    record.painted[window][reached] = painted
    layer.data[window][reached] = np.where(painted, values, record.unedited[window][reached])
