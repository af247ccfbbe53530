"""Layers as the contents of a `.shadow` file, and back."""

import os
from copy import copy
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import Colormap, ensure_colormap

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.work import (
    SavedFrame,
    SavedLayer,
    SavedMosaic,
    SavedWork,
    read_work,
    write_work,
)
from napari_shadow.plugin import frames, origins, outline, picks, roles
from napari_shadow.plugin.attachment import attach
from napari_shadow.plugin.large import saved as large
from napari_shadow.plugin.large.levels import Level
from napari_shadow.plugin.state import STATE, state_of

LayerData = tuple[Any, dict[str, Any], str]
GEOMETRY = ("scale", "translate", "rotate", "shear", "affine")
DISPLAY = {"image": ("contrast_limits", "gamma"), "labels": (), "points": ("size",)}
OWN = (origins.KEY, STATE, frames.KEY)
LINK = ("role", "unedited", "exact", "orientation", "painted", "removal_zone")
COLORMAP_STEPS = np.linspace(0, 1, 256)


def _is_current(origin: origins.Origin, data: Any) -> bool:
    return not origin.stale and (origin.unedited is None or origin.unedited.shape == data.shape)


def _relative(path: Path | None, folder: Path | None) -> str | None:
    """So that the two files can move together, and the work does not give away where they lay."""
    if path is None or folder is None:
        return None
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # they are on different drives
        return path.name


def write_layers(path: Path, layer_data: list[LayerData]) -> None:
    write_work(path, as_work(layer_data, path.absolute().parent))


def as_work(layer_data: list[LayerData], folder: Path | None = None) -> SavedWork:
    """`folder` is where it will be written."""
    records = [state["metadata"].get(origins.KEY) for _, state, _ in layer_data]
    previews = [record for record in records if record and record.role in roles.PREVIEWS.values()]
    pairs = zip(layer_data, records, strict=True)
    layer_data = [x for x, record in pairs if not any(record is other for other in previews)]
    # A duplicate carries its original's metadata, and lies above it, so the first one counts.
    numbers: dict[str, int] = {}
    for number, (_, state, _) in enumerate(layer_data):
        if photo := state["metadata"].get(STATE):
            numbers.setdefault(photo.layer, number)
    if any(record.source not in numbers for record in previews):
        raise ShadowError("A preview holds only what is on screen; save its photo's layer too.")
    saved, seen = [], set()
    for data, state, kind in layer_data:
        origin, link = state["metadata"].get(origins.KEY), {}
        is_linked = origin and origin.source in numbers and origin.layer not in seen
        if is_linked and _is_current(origin, data):
            seen.add(origin.layer)
            link = {name: getattr(origin, name) for name in LINK}
            link["source"] = numbers[origin.source]
        if (frame := state["metadata"].get(frames.KEY)) and frame.whole in numbers:
            link["frame"] = SavedFrame(numbers[frame.whole], frame.index, frame.stack.bands)
        if link.get("role") == roles.PICKS:
            table = state["features"]
            link["features"] = {x: np.array(table[x], float) for x in picks.FEATURES if x in table}
        is_grey = kind == "image" and not state["rgb"]
        photo = state["metadata"].get(STATE)
        if photo and photo.paintwork:
            present = {record.role for record in previews if record.source == photo.layer}
            link["paint"] = large.saved_paint(photo.paintwork, present)
        data = data[0] if state.get("multiscale") else data
        if isinstance(data, Level):
            link["mosaic"], data = SavedMosaic(data.mosaic.shape, data.mosaic.bands), np.empty(0)
        saved.append(
            SavedLayer(
                kind,
                state["name"],
                np.asarray(data),
                {name: np.array(state[name], float) for name in GEOMETRY},
                tuple(map(str, state["units"])),
                tuple(state["axis_labels"]),
                bool(state["visible"]),
                outline.FILL_OPACITY if origin and origin.is_outline else float(state["opacity"]),
                str(state["blending"]),
                bool(state.get("rgb")),
                {name: np.array(state[name], float) for name in DISPLAY[kind]},
                ensure_colormap(state["colormap"]).map(COLORMAP_STEPS) if is_grey else None,
                photo and dict(photo.settings),
                file=_relative(photo and photo.path, folder),
                **link,
            )
        )
    return SavedWork(tuple(saved))


def snapshot(layer: Any) -> LayerData:
    """With copies of all that the user can go on changing while it is written."""
    data, state, kind = layer.as_layer_data_tuple()
    state["metadata"] = {key: copy(value) for key, value in state["metadata"].items() if key in OWN}
    if photo := state["metadata"].get(STATE):
        photo.settings, photo.paintwork = dict(photo.settings), copy(photo.paintwork)
    if origin := state["metadata"].get(origins.KEY):
        origin.unedited, origin.painted = copy(origin.unedited), copy(origin.painted)
    return data if kind == "image" or state.get("multiscale") else copy(data), state, kind


def _restore(saved: SavedLayer, folder: Path | None) -> Any:
    state = {
        name: getattr(saved, name)
        for name in ("name", "units", "axis_labels", "visible", "opacity", "blending")
    }
    state |= {name: saved.geometry[name] for name in GEOMETRY}
    state |= {name: (saved.display or {})[name].tolist() for name in DISPLAY[saved.kind]}
    if saved.kind == "image":
        state["rgb"] = saved.rgb
    if saved.colours is not None:
        state["colormap"] = Colormap(saved.colours, name=f"{saved.name} colours")
    if saved.kind == "labels":
        state |= roles.label_colours(saved.role or "")
    if saved.features:
        state["features"] = saved.features
    if saved.kind == "points" and not len(saved.data):
        del state["size"]
    # Never an absolute path, with which a stranger's file could name another machine.
    is_relative = saved.file and not PureWindowsPath(saved.file).anchor
    path = folder / saved.file if saved.file and folder and is_relative else None
    data = large.restored_levels(saved.mosaic, path) if saved.mosaic else saved.data
    layer = Layer.create(data, state, saved.kind)
    if saved.role in roles.MARKS:
        layer.brush_size = roles.brush_size(saved.data.shape)
    if saved.role == roles.PICKS:
        picks.dress(layer)
    if path:
        state_of(layer).path = path
    if saved.paint:
        state_of(layer).paintwork = large.restored_paint(saved.paint, layer.data.shape)
    if saved.settings is not None:
        state_of(layer).settings.update(saved.settings)
    return layer


def read_layers(path: Path) -> list[Any]:
    work = read_work(path)
    try:
        return restore(work, path.absolute().parent)
    except ShadowError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise ShadowError(f"{path}: This file is damaged.") from error


def restore(work: SavedWork, folder: Path | None = None) -> list[Any]:
    restored = [_restore(saved, folder) for saved in work.layers]
    for saved, layer in zip(work.layers, restored, strict=True):
        if saved.role is not None and saved.source is not None:
            source, link = restored[saved.source], {name: getattr(saved, name) for name in LINK}
            record = origins.Origin(origins.identity(layer), origins.identity(source), **link)
            attach(layer, source, record)
        if frame := saved.frame:
            frames.relink(layer, restored[frame.whole], frame.index, frame.bands)
    return restored
