"""`measure`, for Python."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, finish
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.io.files import writing
from napari_shadow.io.folders import Companions, find_sources
from napari_shadow.io.models import ModelSource, resolve
from napari_shadow.io.plots import PlotOptions, Plots, from_geojson, from_labels, read_plots
from napari_shadow.io.series import Frame, Timing, array_series, single
from napari_shadow.io.sources import Source, array_mask, array_source
from napari_shadow.measuring import charts
from napari_shadow.measuring.inputs import masks_in, no_masks, series_in
from napari_shadow.measuring.rows import Row
from napari_shadow.measuring.run import OpenSeries, Request, measure_all
from napari_shadow.measuring.table import Table

MOST_CHANNELS = 4


class Measurements(list[Row]):
    """A list of rows, each a dict with None for an empty cell. `pandas.DataFrame` takes it.

    Attributes
    ----------
    notes : list of str
        What deserves a look, such as plots that lie outside the picture.
    failures : list of str
        The inputs that could not be measured, each with its cause.
    shade_map : ShadeMap or None
        If it was asked for: `share`, and `hours` if the frames' real times are known.

    Examples
    --------
    >>> frames = np.full((2, 40, 40, 3), 150, np.uint8)
    >>> masks = np.arange(40) < np.reshape([10, 30], (2, 1, 1)) + np.zeros((40, 1))
    >>> rows = ns.measure(frames, masks=masks, interval="30min", shade_map=True)
    >>> [(row["time"], row["shadow_fraction"]) for row in rows]
    [(0.0, 0.25), (1800.0, 0.75)]
    >>> rows.shade_map.hours[0, ::15].tolist()
    [1.0, 0.5, 0.0]
    """

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._table = table
        self.notes, self.failures = list(table.notes), table.failures
        self.shade_map = table.shade_map

    def save(self, path: str | Path) -> None:
        """Write the rows as they were measured.

        Parameters
        ----------
        path : str or path
            A .csv, or a .gpkg to have the plots' geometry too.
        """
        with writing(Path(path)) as file:
            self._table.write(file, Path(path))

    def save_chart(self, path: str | Path) -> None:
        """Draw each plot's shade against time.

        Parameters
        ----------
        path : str or path
            A .png, .svg or .pdf.
        """
        with writing(Path(path)) as file:
            charts.write_chart(file, Path(path), self)

    def save_map(self, path: str | Path) -> None:
        """Write the shade map.

        Parameters
        ----------
        path : str or path
            A .tif for its values, or a .png, .svg or .pdf for a picture with a scale.
        """
        if self.shade_map is None:
            raise ShadowError(" ".join(self.failures) or "Measure with shade_map=True first.")
        with writing(Path(path)) as file:
            charts.write_map(file, Path(path), self.shade_map)


def measure(
    inputs: Any,
    plots: Any = None,
    masks: Any = None,
    *,
    every: int = 1,
    start: datetime | str | None = None,
    interval: timedelta | float | str | None = None,
    shade_map: bool = False,
    name_field: str | None = None,
    layer: str | None = None,
    plots_crs: str | None = None,
    bands: tuple[int, int, int] | None = None,
    nir: int | None = None,
    method: str | None = None,
    model: ModelSource = None,
    sensitivity: float = 0.5,
    reduction: int | None = None,
    device: str = "auto",
    progress: Callable[[Progress], object] | None = None,
) -> Measurements:
    """Measure shade and sunlit values, for each photo or frame and each plot.

    Parameters
    ----------
    inputs : path, list of paths, array or list of arrays
        Photos, orthomosaics, videos, TIFF stacks or folders of photos. An array is one picture,
        H x W (x C), or a stack, T x H x W (x C), which may be lazy.
    plots : path, GeoJSON mapping, GeoDataFrame or (H, W) array of int, optional
        A Shapefile, GeoJSON or GeoPackage, in any coordinate system; or labels, with 0 for no
        plot. On a picture with no georeferencing, x and y are pixels from its top left corner.
        By default each picture is measured whole.
    masks : path or array, optional
        A folder of masks, named as `detect` names them; or a mask, or one for each frame. By
        default the shade is detected.
    every : int
        Measure only every so many frames.
    start : datetime or str, optional
        When the first frame was taken.
    interval : timedelta, float or str, optional
        The real time between frames, in seconds or as "5min". It replaces the frames' own times.
    shade_map : bool
        Also add up how long each pixel lies in shade, for a fixed camera.
    name_field, layer, plots_crs : str, optional
        The field that names the plots, the layer that holds them, and their coordinate system.
    bands : tuple of 3 int, optional
        Which bands are R, G and B, counted from 0, if the file does not say.
    nir : int, optional
        Which band is near infrared, counted from 0, if the file does not name it.
    method, model, sensitivity, reduction, device : optional
        As for `detect`.
    progress : callable, optional
        Is given each step's `stage` and `fraction`.

    Returns
    -------
    Measurements
        A list of dicts, with `photo`, `frame`, `time`, `plot`, `area`, `shadow_area`, `unit`,
        `shadow_fraction`, `expected_fraction`, `covered_fraction` and `status`, and then
        `mean_<band>` and `sunlit_<band>` for each band and vegetation index.

    Raises
    ------
    ShadowError
        If nothing could be measured, or no plot lies on any picture.

    Examples
    --------
    >>> image = np.full((100, 100, 3), (90, 160, 50), np.uint8)
    >>> shade = np.zeros((100, 100), bool)
    >>> shade[:, :20] = True
    >>> image[shade] //= 4
    >>> plot = {"type": "Polygon", "coordinates": [[(10, 0), (50, 0), (50, 99.5), (10, 99.5)]]}
    >>> (row,) = ns.measure(image, plot, masks=shade)
    >>> row["area"], row["shadow_fraction"], row["mean_green"], row["sunlit_green"]
    (3980.0, 0.25, 130.0, 160.0)
    """
    choices = Choices(
        detector=method,
        model=resolve(model),
        device=device,
        sensitivity=sensitivity,
        reduction=reduction,
    )
    request = Request(
        choices,
        None if plots is None else _as_plots(plots, PlotOptions(name_field, layer, plots_crs)),
        _as_marks(masks),
        nir,
        Timing.parse(every, start, interval),
        shade_map,
    )
    others = [Path(masks)] if _is_path(masks) else []
    series = _as_series(inputs, bands, others, stream=reduction is not None)
    return Measurements(finish(measure_all(series, request), progress))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _as_series(
    inputs: Any, bands: tuple[int, ...] | None, others: list[Path], *, stream: bool
) -> list[tuple[str, OpenSeries]]:
    if _is_path(inputs):
        inputs = [inputs]
    if not hasattr(inputs, "shape"):
        inputs = list(inputs)
        if all(map(_is_path, inputs)):
            return series_in(find_sources(list(map(Path, inputs)), others), bands, stream=stream)
    start, shape = partial(array_source, bands=bands), getattr(inputs, "shape", None)
    if shape is not None and len(shape) == 3 and shape[2] > MOST_CHANNELS and not bands:
        is_stack = shape[2] > shape[0]  # else it has many bands, and is refused for naming none
    else:
        is_stack = shape is None or len(shape) == 4
    series = array_series(inputs, start) if is_stack else single(partial(start, inputs))
    return [("", lambda: nullcontext(series))]


def _as_plots(plots: Any, options: PlotOptions) -> Plots:
    if _is_path(plots):
        return read_plots(Path(plots), options)
    data = getattr(plots, "__geo_interface__", plots)
    if not isinstance(data, Mapping):
        found = from_labels(np.asarray(plots))
        if not found.plots:
            raise ShadowError("The labels mark no plot.")
        return found
    if crs := getattr(plots, "crs", None):  # a GeoDataFrame leaves it out of its GeoJSON
        options = replace(options, crs=options.crs or str(crs))
    try:
        return from_geojson(data, options)
    except (AttributeError, LookupError, TypeError) as error:
        raise ShadowError("The plots are no GeoJSON collection, feature or geometry.") from error


def _as_marks(masks: Any) -> Callable[[Frame, Source], Marks]:
    if masks is None:
        return no_masks
    if _is_path(masks):
        return masks_in(Companions(Path(masks)))

    def marks(frame: Frame, source: Source) -> Marks:
        if frame.index is None:
            return Marks(array_mask(masks, source.shape))
        if frame.index >= len(masks) or np.ndim(masks[frame.index]) < 2:
            raise ShadowError("Give one mask for each frame.")
        return Marks(array_mask(masks[frame.index], source.shape))

    return marks
