"""The npe2 readers and writers: `.shadow` files, camera files, and masks as PNG."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io import photos
from napari_shadow.io.photo_file import PhotoFile, upright
from napari_shadow.plugin import matte, origins, roles, saved_work
from napari_shadow.plugin.photo_layers import LayerData, pages_layer_data

Reader = Callable[[str | list[str]], list[Any]]


def _paths(given: str | list[str]) -> list[Path]:
    return list(map(Path, given if isinstance(given, list) else [given]))


def get_work_reader(path: str | list[str]) -> Reader:
    return lambda given: [layer for one in _paths(given) for layer in saved_work.read_layers(one)]


def get_camera_reader(path: str | list[str]) -> Reader:
    return lambda given: [
        data
        for one in _paths(given)
        for data in pages_layer_data(one.stem, one, photos.read_pages(one))
    ]


def _refuse_other_kinds(layer_data: list[LayerData], kinds: tuple[str, ...], file: str) -> None:
    """The manifest lets other kinds through, to rank our writers last."""
    for _, state, kind in layer_data:
        if kind not in kinds:
            raise ShadowError(f"{file} cannot hold the {kind} layer {state['name']}; leave it out.")


def write_work(path: str, layer_data: list[LayerData]) -> list[str]:
    _refuse_other_kinds(layer_data, tuple(saved_work.DISPLAY), "A .shadow file")
    saved_work.write_layers(Path(path), layer_data)
    return [path]


def write_mask(path: str, layer_data: list[LayerData]) -> list[str]:
    """0 and 255; or 16 bits, for the matte."""
    _refuse_other_kinds(layer_data, ("labels",), "A mask")
    data, state, _ = layer_data[0]
    labels, origin = np.asarray(data), state["metadata"].get(origins.KEY)
    role = origin.role if origin else None
    if role in roles.PREVIEWS.values():
        raise ShadowError("A preview holds only what is on screen; use Save result… for all of it.")
    if role == roles.MATTE:
        pixels = photos.fraction_pixels(matte.combine(labels, origin))
    elif labels.ndim == 2 and (role == roles.MASK or not labels[labels != labels.max()].any()):
        pixels = photos.mask_pixels(labels != 0)
    else:
        raise ShadowError("A 0/255 PNG holds one label in two dimensions; save this layer as TIFF.")
    photos.write_photo(Path(path), PhotoFile(upright(pixels, origin.orientation if origin else 1)))
    return [path]
