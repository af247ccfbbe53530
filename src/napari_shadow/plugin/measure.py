"""The Measure plots widget: shade and sunlit values for each plot, and over time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import ComboBox, LineEdit, PushButton, SpinBox, Widget
from napari.layers import Image, Labels, Shapes
from qtpy.QtWidgets import QFileDialog

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.methods import DETECTORS
from napari_shadow.core.progress import Progress, Work
from napari_shadow.engine.choices import Choices
from napari_shadow.io import plots as plot_files
from napari_shadow.io.files import writing
from napari_shadow.io.models import resolve
from napari_shadow.io.series import Timing
from napari_shadow.measuring.api import Measurements
from napari_shadow.measuring.run import Request, measure_all
from napari_shadow.plugin import (
    frames,
    layers,
    measure_jobs,
    origins,
    outputs,
    plot_layers,
    roles,
)
from napari_shadow.plugin.controls import ModelSettings, method_choice, row
from napari_shadow.plugin.measure_views import CoursePlot, RowsView
from napari_shadow.plugin.panel import Panel

WHOLE = "whole"
COLOURS = "Plots run from yellow in full sun to violet in full shade."


class MeasureWidget(Panel):
    takes_large_pictures = True

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Measure", "Tabulate the shade, as corrected, by plot")
        self.plots = ComboBox(choices=self._plot_choices, tooltip="A Shapes or a Labels layer")
        self.open_plots_button = PushButton(
            text="Open…", tooltip="Lay a Shapefile, GeoJSON or GeoPackage on the photo"
        )
        self.open_plots_button.max_width = 70
        self.all_frames = ComboBox(
            label="Of",
            choices=[("This picture", False), ("All frames", True)],
            tooltip="All frames of the video, the stack or the open folder",
        )
        self.every = SpinBox(label="Every", value=1, min=1, max=10**6, tooltip="Each Nth frame")
        self.start_time = LineEdit(label="Start", tooltip="Of the first frame, as 2026-06-21 05:30")
        self.interval = LineEdit(label="Interval", tooltip="Real time between frames, as 5min")
        for box in (self.start_time, self.interval):
            box.native.setPlaceholderText("as the file says")
        self.nir = SpinBox(label="NIR band", max=512, tooltip="For NDVI, if the file names none")
        self.nir.native.setSpecialValueText("as the file says")
        self.name_field = LineEdit(label="Name field", tooltip="Of the plots that you open next")
        self.layer = LineEdit(label="Plots' layer", tooltip="If their file has several")
        self.crs = LineEdit(label="Plots' CRS", tooltip="If their file has none, as EPSG:32632")
        self.method, self.settings = method_choice(DETECTORS, "Detector"), ModelSettings()
        self.table, self.chart = RowsView(), CoursePlot()
        self.save_button = PushButton(text="Save table…", tooltip="As CSV, or as a GeoPackage")
        self.chart_button = PushButton(text="Save chart…", tooltip="Shade against time")
        self.map_button = PushButton(text="Save map…", tooltip="Each pixel's time in shade")
        self.plots_button = PushButton(text="Save plots…", tooltip="As GeoJSON, for --plots")
        self.rows: Measurements | None = None
        self._timing: list[Widget] = [self.every, self.start_time, self.interval]
        self._known_plots: set[str | None] = set()
        self._saving = row(self.plots_button, self.chart_button, self.map_button)
        self.lay_out(
            [
                row(self.plots, self.open_plots_button, label="Plots"),
                self.all_frames,
                *self._timing,
            ],
            [self.nir, self.name_field, self.layer, self.crs, self.method, *self.settings.widgets],
            [self.chart, self.table, self._saving.native],
            [self.save_button],
        )
        self.all_frames.changed.connect(self._show_controls)
        self.open_plots_button.clicked.connect(self._ask_for_plots)
        self.plots_button.clicked.connect(partial(self._ask, self.save_plots, "plots", ".geojson"))
        self.save_button.clicked.connect(
            partial(self._ask, self.save_table, "plots", ".csv", ".gpkg")
        )
        self.chart_button.clicked.connect(
            partial(self._ask, self.save_chart, "chart", ".png", ".svg", ".pdf")
        )
        self.map_button.clicked.connect(partial(self._ask, self.save_map, "shade", ".tif", ".png"))
        self._show_controls()
        self._layers_changed()

    def _plot_choices(self, _: Any = None) -> list[tuple[str, str]]:
        # Shapes that are drawn over a video have its axes too.
        everything = reversed(list(self.viewer.layers))
        found = (x for x in everything if isinstance(x, Shapes | Labels if x.ndim == 2 else Shapes))
        own = [(x.name, origins.identity(x)) for x in found if not origins.origin(x)]
        return [*own, ("The whole picture", WHOLE)]

    def _layers_changed(self, _: Any = None) -> None:
        super()._layers_changed()
        if self.runner.alive:  # a new layer of plots is the one that the user means
            fresh = [x for x in self.plots.choices if x not in {*self._known_plots, WHOLE}]
            self._known_plots = set(self.plots.choices)
            self.plots.value = fresh[0] if fresh else self.plots.value

    def _show_controls(self) -> None:
        for control in self._timing:
            control.visible = self.all_frames.value
        self.save_button.enabled = self.rows is not None
        self.chart_button.visible = not self.chart.isHidden()
        self.map_button.visible = self.rows is not None and self.rows.shade_map is not None

    def use_model(self, path: Path, method: str) -> None:
        self.settings.file.value, self.method.value = path, method

    def open_plots(self, path: Path) -> None:
        texts = (box.value.strip() or None for box in (self.name_field, self.layer, self.crs))
        options = plot_files.PlotOptions(*texts)

        def start(source: Any) -> None:
            read = plot_layers.shapes_for(self.viewer, source, path, options)
            self.submit(source, _reading(read), self._add_plots)

        self.attempt(start)

    def _add_plots(self, _: Any, found: Any) -> None:
        self.viewer.add_shapes(found[0], **found[1])
        self.runner.say(f"Opened {len(found[0])} plot{'s' * (len(found[0]) != 1)}.")

    def _chosen_plots(self, source: Any, *, on_map: bool) -> Callable[[], plot_files.Plots | None]:
        layer = layers.find(self.viewer, self.plots.value)
        if layer is None:
            return lambda: None
        return plot_layers.plots_of(self.viewer, layer, source, on_map=on_map)

    def start(self, source: Any) -> None:
        is_series, timing = self.all_frames.value, Timing()
        if is_series:
            subject = measure_jobs.all_frames(self.workspace, source)
            texts = (box.value.strip() or None for box in (self.start_time, self.interval))
            timing = Timing.parse(self.every.value, *texts)
        else:
            subject = measure_jobs.one_picture(self.viewer, source)
        plots = self._chosen_plots(source, on_map=subject.has_many_grids)
        model = self.settings.source(DETECTORS[self.method.value])
        choices = Choices(detector=self.method.value, device=self.settings.device.value)
        request = Request(
            marks=subject.marks,
            nir=self.nir.value - 1 if self.nir.value else None,
            timing=timing,
            wants_map=is_series,
            ground=measure_jobs.ground_of_layer(source),
        )

        def work() -> Work[Measurements]:
            yield Progress("Measuring", 0)
            chosen = subject.choices or replace(choices, model=resolve(model))
            full = replace(request, choices=chosen, plots=plots())
            return Measurements((yield from measure_all(subject.inputs, full)))

        self.submit(source, work(), partial(self._show, self.plots.value, is_series))

    def _show(self, plots_id: str, is_series: bool, source: Any, rows: Measurements) -> None:
        self.rows, notes = rows, [*rows.notes, *rows.failures]
        self.table.present(rows)
        self.chart.present(rows) if is_series else self.chart.hide()
        layer = layers.find(self.viewer, plots_id)
        if (shade := rows.shade_map) and shade.share.shape == layers.finest(source).shape[:2]:
            self._show_map(source, shade)
        measured = [row["shadow_fraction"] for row in rows if row["unit"]]
        if isinstance(layer, Shapes) and layer.data and not len(measured) % len(layer.data):
            by_frame = np.ma.masked_invalid(np.array(measured, float).reshape(-1, len(layer.data)))
            plot_layers.colour_by_shade(layer, by_frame.mean(axis=0).filled(np.nan))
            self.viewer.layers.move(self.viewer.layers.index(layer), len(self.viewer.layers))
            notes.append(COLOURS)
        self._show_controls()
        self.runner.say(" ".join(notes))

    def _show_map(self, source: Any, shade: Any) -> None:
        is_timed, whole = shade.hours is not None, frames.whole_of(self.viewer, source)
        layer = Image(
            shade.hours if is_timed else shade.share,
            name=f"{whole.name} {'hours' if is_timed else 'share of time'} in shade",
            colormap=plot_layers.shade_colours(),
            contrast_limits=(0, shade.sunny_hours or 1),
            **outputs.placement_of(source),
        )
        layer.colorbar.visible = True
        frames.replace_output(self.viewer, whole, roles.SHADE_MAP, layer)

    def save_table(self, path: Path) -> None:
        self._save(Measurements.save, path)

    def save_chart(self, path: Path) -> None:
        self._save(Measurements.save_chart, path)

    def save_map(self, path: Path) -> None:
        self._save(Measurements.save_map, path)

    def _save(self, write: Callable[[Measurements, Path], None], path: Path) -> None:
        if self.rows is None:
            raise ShadowError("Measure first.")
        self.save(path, partial(write, self.rows, path))

    def save_plots(self, path: Path) -> None:
        def start(source: Any) -> None:
            read = self._chosen_plots(source, on_map=True)

            def write() -> None:
                if (plots := read()) is None:
                    raise ShadowError("Add a Shapes layer, and draw the plots on it.")
                with writing(path) as stream:
                    stream.write(plot_files.to_geojson(plots))

            self.save(path, write)

        self.attempt(start)

    def _ask(self, save: Callable[[Path], None], stem: str, *suffixes: str) -> None:
        suffixes = tuple(x for x in suffixes if isinstance(x, str))  # a click passes its state too
        if path := self.ask_where_to_save("Save", stem, *suffixes):
            self.guarded(partial(save, path))

    def _ask_for_plots(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in sorted(plot_files.SUFFIXES))
        name, _ = QFileDialog.getOpenFileName(self.native, "Open plots", "", f"Plots ({patterns})")
        if name:
            self.open_plots(Path(name))


def _reading(read: Callable[[], Any]) -> Work[Any]:
    yield Progress("Reading the plots", 0)
    return read()
