"""Laying plots on a picture's pixels, and saying why they miss it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.files import naming
from napari_shadow.io.photo_file import Place
from napari_shadow.io.plots import LONGITUDE_LATITUDE, Plot, Plots, reproject
from napari_shadow.measuring.coverage import Outline

# A straight edge bends in another coordinate system, by under a millimetre over this length.
LONGEST_EDGE = 100.0  # metres
MOST_PIECES = 200
METRES_PER_DEGREE = 111_200


def transformed(transform: Any, points: np.ndarray) -> np.ndarray:
    """The last axis of `points` is x and y."""
    matrix = np.reshape(transform[:6], (2, 3))
    return points @ matrix[:, :2].T + matrix[:, 2]


def whole_picture(shape: tuple[int, int]) -> Plots:
    height, width = shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
    return Plots([Plot("", [[corners]])], drawn_on=shape)


def moved(plots: Plots, move: Callable[[np.ndarray], np.ndarray], crs: object = None) -> Plots:
    """`move` takes all the N x 2 points at once."""
    sizes = [len(ring) for plot in plots.plots for rings in plot.polygons for ring in rings]
    rings = iter(np.split(move(plots.points), np.cumsum(sizes)))
    found = [Plot(p.name, [[next(rings) for _ in old] for old in p.polygons]) for p in plots.plots]
    return Plots(found, crs, plots.origin)


def _subdivided(ring: np.ndarray, longest: float) -> np.ndarray:
    steps = np.roll(ring, -1, axis=0) - ring
    counts = np.ceil(np.hypot(*steps.T) / longest).clip(1, MOST_PIECES).astype(int)
    edge = np.repeat(np.arange(len(ring)), counts)
    along = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]) / counts[edge]
    return ring[edge] + along[:, None] * steps[edge]


def in_crs(plots: Plots, crs: object) -> Plots:
    from rasterio import CRS

    own = CRS.from_user_input(plots.crs)
    if own == crs:
        return plots
    longest = LONGEST_EDGE / (METRES_PER_DEGREE if own.is_geographic else 1)
    finer = [
        Plot(plot.name, [[_subdivided(r, longest) for r in rings] for rings in plot.polygons])
        for plot in plots.plots
    ]
    with naming(plots.origin):
        return moved(replace(plots, plots=finer), lambda xy: reproject(xy, own, crs), crs)


def on_map(plots: Plots, place: Place | None) -> Plots:
    """Plots that are in pixels, in the picture's coordinates if it has any."""
    if place is None or place.transform is None:
        return plots
    return moved(plots, partial(transformed, place.transform), place.crs)


def in_pixels(plots: Plots, place: Place | None, shape: tuple[int, int]) -> Plots:
    if drawn := plots.drawn_on:
        if drawn != shape:
            raise ShadowError(
                f"The plots are for a picture of {drawn[1]} × {drawn[0]} pixels, "
                f"and this one is {shape[1]} × {shape[0]}."
            )
        return plots
    if place is None or place.transform is None:
        return _on_plain_picture(plots)
    if place.crs and not plots.crs:
        cause = "names no coordinate system (CRS)"
        if plots.is_crs_implied:
            cause += ", and its numbers are no longitudes and latitudes"
        elif plots.origin.lower().endswith(".shp"):
            cause += ", since its .prj file is missing"
        raise ShadowError(
            f"{plots.origin} {cause}. If it has the picture's, "
            f"give --plots-crs {':'.join(place.crs.to_authority() or ('EPSG', 'CODE'))}."
        )
    if plots.crs and not place.crs and not plots.is_crs_implied:
        raise ShadowError(
            f"{plots.origin} has a coordinate system (CRS), but the picture names none; "
            "assign it one in your GIS."
        )
    plots = in_crs(plots, place.crs) if place.crs else plots
    return moved(plots, partial(transformed, ~place.transform))


def _on_plain_picture(plots: Plots) -> Plots:
    are_specks = all(abs(Outline.of(plot.polygons).area) < 1 for plot in plots.plots)
    if plots.crs and (are_specks or not plots.is_crs_implied):
        raise ShadowError(
            f"{plots.origin} is in map coordinates, but the picture is not georeferenced; "
            "use an orthophoto, or draw the plots on the picture."
        )
    # A GIS shows such a picture below the origin, with its rows as negative numbers.
    rows = plots.points[:, 1]
    return moved(plots, lambda xy: xy * (1, -1 if -rows.min() > rows.max() else 1))


def why_missed(plots: Plots, place: Place | None, shape: tuple[int, int]) -> str:
    """For plots of which none touches the picture."""
    if not (place and place.transform and place.crs and plots.crs):
        left, top = np.rint(in_pixels(plots, place, shape).points.min(axis=0))
        return (
            f"The plots start at column {left:.0f} and row {top:.0f}, "
            f"but the picture is {shape[1]} × {shape[0]} pixels."
        )
    try:
        theirs = reproject(plots.points, plots.crs, LONGITUDE_LATITUDE)
        middle = transformed(place.transform, np.array([shape[::-1]]) / 2)
        ours = reproject(middle, place.crs, LONGITUDE_LATITUDE)[0]
    except ShadowError:
        return "Check that the coordinate system (CRS) of both is the right one."
    distance, swapped = (_distances(points, ours).min() for points in (theirs, theirs[:, ::-1]))
    if swapped < distance / 100:
        return "Their longitudes and latitudes seem to be swapped; longitude comes first."
    far = f"{distance:,.0f} m" if distance < 10_000 else f"{distance / 1000:,.0f} km"
    return (
        f"The nearest lies {far} from the picture's middle; check that they are of this site, "
        "and that their coordinate system (CRS) is the right one."
    )


def _distances(points: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Along the Earth, by the haversine formula."""
    (x, y), (x0, y0) = np.radians(points.T), np.radians(other)
    haversine = np.sin((y - y0) / 2) ** 2 + np.cos(y) * np.cos(y0) * np.sin((x - x0) / 2) ** 2
    return np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1)))) * METRES_PER_DEGREE
