"""The npe2 readers and writers: `.shadow` files, camera files, and masks as PNG."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import Colormap, ensure_colormap

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work, finish
from napari_shadow.io import photos
from napari_shadow.io.photo_file import PhotoFile, upright
from napari_shadow.io.work import SavedLayer, SavedWork, read_work, write_work
from napari_shadow.plugin import matte, origins, photo_layers, roles
from napari_shadow.plugin.attachment import attach
from napari_shadow.plugin.state import STATE, state_of

LayerData = tuple[Any, dict[str, Any], str]
GEOMETRY = ("scale", "translate", "rotate", "shear", "affine")
DISPLAY = {"image": ("contrast_limits", "gamma"), "labels": (), "points": ("size",)}
OWN = (origins.KEY, STATE)
LINK = ("role", "unedited", "exact", "orientation", "painted", "removal_zone")
COLORMAP_STEPS = np.linspace(0, 1, 256)


def _refuse_other_kinds(layer_data: list[LayerData], kinds: tuple[str, ...], file: str) -> None:
    """The manifest lets other kinds through, to rank our writers last."""
    for _, state, kind in layer_data:
        if kind not in kinds:
            raise ShadowError(f"{file} cannot hold the {kind} layer {state['name']}; leave it out.")


def _is_current(origin: origins.Origin, data: Any) -> bool:
    return not origin.stale and (origin.unedited is None or origin.unedited.shape == data.shape)


def write_layers(path: str, layer_data: list[LayerData]) -> list[str]:
    _refuse_other_kinds(layer_data, tuple(DISPLAY), "A .shadow file")
    # A duplicate carries its original's metadata, and lies above it, so the first one counts.
    numbers: dict[str, int] = {}
    for number, (_, state, _) in enumerate(layer_data):
        if photo := state["metadata"].get(STATE):
            numbers.setdefault(photo.layer, number)
    saved, seen = [], set()
    for data, state, kind in layer_data:
        origin, link = state["metadata"].get(origins.KEY), {}
        is_linked = origin and origin.source in numbers and origin.layer not in seen
        if is_linked and _is_current(origin, data):
            seen.add(origin.layer)
            link = {name: getattr(origin, name) for name in LINK}
            link["source"] = numbers[origin.source]
        is_grey = kind == "image" and not state["rgb"]
        photo = state["metadata"].get(STATE)
        saved.append(
            SavedLayer(
                kind,
                state["name"],
                np.asarray(data[0] if state.get("multiscale") else data),
                {name: np.array(state[name], float) for name in GEOMETRY},
                tuple(map(str, state["units"])),
                tuple(state["axis_labels"]),
                bool(state["visible"]),
                float(state["opacity"]),
                str(state["blending"]),
                bool(state.get("rgb")),
                {name: np.array(state[name], float) for name in DISPLAY[kind]},
                ensure_colormap(state["colormap"]).map(COLORMAP_STEPS) if is_grey else None,
                photo and dict(photo.settings),
                **link,
            )
        )
    write_work(Path(path), SavedWork(tuple(saved)))
    return [path]


def snapshot(layer: Any) -> LayerData:
    """With copies of all that the user can go on changing while it is written."""
    data, state, kind = layer.as_layer_data_tuple()
    state["metadata"] = {key: copy(value) for key, value in state["metadata"].items() if key in OWN}
    if photo := state["metadata"].get(STATE):
        photo.settings = dict(photo.settings)
    if origin := state["metadata"].get(origins.KEY):
        origin.unedited, origin.painted = copy(origin.unedited), copy(origin.painted)
    return data if kind == "image" or state.get("multiscale") else copy(data), state, kind


def _restore(saved: SavedLayer) -> Any:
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
    layer = Layer.create(saved.data, state, saved.kind)
    if saved.settings is not None:
        state_of(layer).settings.update(saved.settings)
    return layer


def read_layers(path: Path) -> Work[list[Any]]:
    yield Progress("Reading saved work", 0)
    work = read_work(path)
    try:
        restored = [_restore(saved) for saved in work.layers]
    except (KeyError, TypeError, ValueError) as error:
        raise ShadowError(f"{path}: This file is damaged.") from error
    for saved, layer in zip(work.layers, restored, strict=True):
        if saved.role is not None and saved.source is not None:
            source, link = restored[saved.source], {name: getattr(saved, name) for name in LINK}
            record = origins.Origin(origins.identity(layer), origins.identity(source), **link)
            attach(layer, source, record)
    return restored


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    def read(given: str | list[str]) -> list[Any]:
        paths = given if isinstance(given, list) else [given]
        return [layer for one in paths for layer in finish(read_layers(Path(one)))]

    return read


def get_camera_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    def read(given: str | list[str]) -> list[Any]:
        paths = map(Path, given if isinstance(given, list) else [given])
        return [
            x
            for one in paths
            for x in photo_layers.pages_layer_data(one.stem, one, photos.read_pages(one))
        ]

    return read


def write_mask_layer(path: str, layer_data: list[LayerData]) -> list[str]:
    _refuse_other_kinds(layer_data, ("labels",), "A mask")
    return write_mask(path, *layer_data[0][:2])


def write_mask(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    """0 and 255; or 16 bits, for the matte."""
    labels, origin = np.asarray(data), state["metadata"].get(origins.KEY)
    role = origin.role if origin else None
    if role == roles.MATTE:
        pixels = photos.fraction_pixels(matte.combine(labels, origin))
    elif labels.ndim == 2 and (role == roles.MASK or not labels[labels != labels.max()].any()):
        pixels = photos.mask_pixels(labels != 0)
    else:
        raise ShadowError("A 0/255 PNG holds one label in two dimensions; save this layer as TIFF.")
    photos.write_photo(Path(path), PhotoFile(upright(pixels, origin.orientation if origin else 1)))
    return [path]
