"""Plots as Shapes layers, and back. One shape is one plot, with all its holes and parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Shapes
from napari.utils.colormaps import Colormap, ensure_colormap
from skimage.measure import points_in_poly

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.photo_file import Place
from napari_shadow.io.plots import Plot, PlotOptions, Plots, Polygon, from_labels, read_plots
from napari_shadow.measuring import placing
from napari_shadow.measuring.coverage import Outline
from napari_shadow.plugin import frames, layers, outputs, result_files, screen
from napari_shadow.plugin.photo_layers import LayerData
from napari_shadow.plugin.saving import original_of

GRID = "napari-shadow grid"  # of the map that a file's plots were laid on
ELLIPSE_CORNERS = 720
MOST_NAMED = 100  # plots; more names would hide the picture
NO_VALUE = (0.0, 0.0, 0.0, 0.0)
# From napari's row and column, which are whole in the middle of a pixel, to x and y.
TO_CORNERS = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])


def _grid(place: Place | None) -> tuple[str, tuple[float, ...]] | None:
    return (str(place.crs), tuple(place.transform)) if place and place.transform else None


def _as_path(plot: Plot) -> np.ndarray:
    """napari leaves out any edge that a path runs along twice, as it does to reach a hole."""
    rings = [ring for polygon in plot.polygons for ring in polygon]
    rings = [ring[:-1] if (ring[0] == ring[-1]).all() else ring for ring in rings]
    home = rings[0][:1]
    others = (part for ring in rings[1:] for part in (home, ring, ring[:1]))
    return np.concatenate([rings[0], *others])[:, ::-1] - 0.5


def _as_polygons(path: np.ndarray) -> list[Polygon]:
    """Each loop of the path is a ring, and one inside an odd number of others is a hole."""
    rings: list[np.ndarray] = []
    trail: dict[tuple[float, ...], int] = {}
    for point in map(tuple, np.vstack([path, path[:1]]).tolist()):
        if point in trail:
            loop = [trail.popitem()[0] for _ in range(len(trail) - trail[point])]
            rings += [np.array(loop[::-1])] if len(loop) > 2 else []
        trail[point] = len(trail)
    around = [
        [i for i, x in enumerate(rings) if x is not ring and _is_inside(ring, x)] for ring in rings
    ]
    polygons = {i: [rings[i]] for i, outer in enumerate(around) if len(outer) % 2 == 0}
    for index, outer in enumerate(around):
        owners = [i for i in outer if i in polygons] if index not in polygons else []
        if owners:
            polygons[max(owners, key=lambda i: len(around[i]))].append(rings[index])
    return list(polygons.values())


def _is_inside(ring: np.ndarray, other: np.ndarray) -> bool:
    return bool(points_in_poly((ring + np.roll(ring, 1, axis=0)) / 2, other).all())


def _ellipse(corners: np.ndarray) -> np.ndarray:
    """From the corners of its box, as a polygon of the same area."""
    step = 2 * np.pi / ELLIPSE_CORNERS
    turns, size = step * np.arange(ELLIPSE_CORNERS)[:, None], np.sqrt(step / np.sin(step)) / 2
    across, down = size * (corners[1] - corners[0]), size * (corners[3] - corners[0])
    return corners.mean(axis=0) + np.cos(turns) * across + np.sin(turns) * down


def plots_of(viewer: Any, layer: Any, photo: Any, *, on_map: bool) -> Callable[[], Plots]:
    """In the photo's pixels, or else in its map's coordinates if it has any.

    It copies the layer at once, and the result may run on any thread.
    """
    original, laid_on = original_of(viewer, photo), layer.metadata.get(GRID)
    to_photo = np.linalg.inv(layers.to_world(photo)) @ layers.to_world(
        layer, (layer.ndim - 2, layer.ndim - 1)
    )
    in_corners = TO_CORNERS @ to_photo @ np.linalg.inv(TO_CORNERS)
    move = partial(placing.transformed, in_corners.ravel())
    shape, origin = layers.finest(photo).shape[:2], f"The layer {layer.name}"
    if isinstance(layer, Shapes):
        names = list(layer.features.get("name", [""] * len(layer.data)))
        shapes = [np.array(corners, float)[:, [-1, -2]] + 0.5 for corners in layer.data]
        read = partial(_from_shapes, names, list(layer.shape_type), shapes)
    else:
        read = partial(from_labels, np.array(layers.finest(layer)))

    def placed() -> Plots:
        if not len((plots := read()).points):
            raise ShadowError("That layer has no plots with an area.")
        file = result_files.matching_file(original) if on_map or laid_on else None
        place = file.place if file else None
        if laid_on and laid_on != _grid(place):
            raise ShadowError(f"{origin} was laid on another map; open its file again on this one.")
        plots = replace(placing.moved(plots, move), origin=origin, drawn_on=shape)
        return placing.on_map(plots, place) if on_map else plots

    return placed


def _from_shapes(names: list[Any], kinds: list[str], shapes: list[np.ndarray]) -> Plots:
    plots = []
    for number, (name, kind, corners) in enumerate(zip(names, kinds, shapes, strict=True), 1):
        polygons = [[_ellipse(corners)]] if kind == "ellipse" else _as_polygons(corners)
        is_named = name is not None and name == name and name != ""  # NaN is unlike itself
        title = str(name) if is_named else str(number)
        plots.append(Plot(title, [] if kind in ("line", "path") else polygons))
    return Plots(plots)


def shapes_for(
    viewer: Any, photo: Any, path: Path, options: PlotOptions
) -> Callable[[], LayerData]:
    """The file's plots, laid on the photo. The result may run on any thread."""
    original, shape = original_of(viewer, photo), layers.finest(photo).shape[:2]
    placement = outputs.placement_of(photo)

    def read() -> LayerData:
        plots, file = read_plots(path, options), result_files.matching_file(original)
        place = file.place if file else None
        placed = [plot for plot in placing.in_pixels(plots, place, shape).plots if plot.polygons]
        boxes = np.array([Outline.of(plot.polygons).bounds for plot in placed])
        if not ((boxes[:, :2] < shape) & (boxes[:, 2:] > 0)).all(axis=1).any():
            why = placing.why_missed(plots, place, shape)
            raise ShadowError(f"{path}: No plot lies on the picture. {why}")
        style = {
            "name": path.stem,
            "shape_type": "polygon",
            "features": {"name": np.array([plot.name for plot in placed], object)},
            "feature_defaults": {"name": ""},
            "text": {"string": "{name}", "color": "white", "size": 9},
            "edge_color": "white",
            "edge_width": max(shape) / 300,
            "face_color": "transparent",
            "opacity": 0.7,
            "metadata": {GRID: _grid(place)},
        }
        style["text"]["visible"] = len(placed) <= MOST_NAMED  # type: ignore[index]
        return list(map(_as_path, placed)), style | placement, "shapes"  # type: ignore[return-value]

    return read


def shade_colours() -> Colormap:
    """From yellow in full sun to dark violet in full shade, as in the saved pictures."""
    return Colormap(ensure_colormap("viridis").colors[::-1], name="shade")


def colour_by_shade(layer: Any, fractions: list[float | None]) -> None:
    values = np.array(fractions, float)
    colours = shade_colours().map(np.nan_to_num(values))
    layer.features["shadow_fraction"] = values
    layer.face_color = np.where(np.isnan(values)[:, None], NO_VALUE, colours)


def get_plots_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]]:
    """Plots that are dropped on the window go on the selected photo, or else on the top one."""

    def read(given: str | list[str]) -> list[LayerData]:
        viewer = napari.current_viewer()
        found = [viewer.layers.selection.active, *reversed(viewer.layers)] if viewer else []
        photos = (screen.first_photo(viewer, layer) for layer in found)
        if (chosen := next((photo for photo in photos if photo is not None), None)) is None:
            raise ShadowError("Open the orthophoto first, and then its plots.")
        photo = frames.photo_for(viewer, chosen, "")
        paths = map(Path, given if isinstance(given, list) else [given])
        return [shapes_for(viewer, photo, one, PlotOptions())() for one in paths]

    return read
