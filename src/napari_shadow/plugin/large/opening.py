"""Opening a file as layers: whole if it is one view, and otherwise lazily."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_shadow.core.progress import Work
from napari_shadow.engine.views import fits_one_view
from napari_shadow.io.mosaics import is_mosaic, open_mosaic
from napari_shadow.io.photos import read_pages
from napari_shadow.io.sources import Source, open_source, with_overview
from napari_shadow.io.video import is_video
from napari_shadow.io.zarrs import is_zarr, open_zarr
from napari_shadow.plugin.ground import ground_placement
from napari_shadow.plugin.large.levels import Level, levels_of
from napari_shadow.plugin.photo_layers import pages_layer_data
from napari_shadow.plugin.state import STATE, PhotoState
from napari_shadow.plugin.videos import video_layer_data

UNKNOWN_COLOURS = (0,)  # its first band is shown in grey until the user names them


def open_levels(path: Path, bands: tuple[int, ...] | None = None) -> Work[list[Level]]:
    return levels_of((yield from with_overview(_open(path, bands))))


def _open(path: Path, bands: tuple[int, ...] | None = None) -> Source:
    with open_mosaic(path) as mosaic:
        colours = mosaic.read(np.s_[0:1, 0:1]).colour_bands()
    return open_source(path, bands or (None if colours else UNKNOWN_COLOURS), stream=True)


def read_layers(path: Path, name: str) -> Work[list[Any]]:
    """The file's layers from the bottom up, so that its first page is on top."""
    path = path.absolute()
    if is_video(path):
        return [Layer.create(*video_layer_data(name, path))]
    array = open_zarr(path) if is_zarr(path) else None
    is_stack = array is not None and array.frames > 1
    source = _open(path) if is_mosaic(path) and not is_stack else None
    if source is None or fits_one_view((*source.shape, source.corner.pixels.size)):
        pages = array.read_frames() if array else read_pages(path)
        return [Layer.create(*data) for data in pages_layer_data(name, path, pages)][::-1]
    style = {"name": name, "rgb": True, "multiscale": True, "contrast_limits": (0, 255)}
    style |= ground_placement(source.corner.place, source.shape)
    style["metadata"] = {STATE: PhotoState(path=path)}
    return [Layer.create((yield from open_levels(path)), style, "image")]
