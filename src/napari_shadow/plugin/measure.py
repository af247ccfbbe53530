"""The Measure plots widget: shadow fraction and area within each shape or label."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import napari
import numpy as np
from magicgui.widgets import ComboBox, PushButton, Table
from napari.layers import Labels, Shapes
from scipy import ndimage
from skimage.measure import points_in_poly

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.tiling import Window
from napari_shadow.io.tables import write_csv
from napari_shadow.plugin import layers, origins, roles
from napari_shadow.plugin.panel import Panel

Plots = Iterator[
    tuple[str, Window, np.ndarray]
]  # a name, a window of the photo, and the plot in it
Rows = list[dict[str, Any]]


def fill_polygon(shape: tuple[int, ...], outline: np.ndarray) -> np.ndarray:
    """As scikit-image's `polygon2mask`, which tests every pixel and holds the GIL for seconds."""
    inside, doubtful = np.zeros((2, *shape), np.uint8)
    if inside.size:
        corners = [np.rint(outline[:, ::-1]).astype(np.int32)]
        cv2.fillPoly(inside, corners, 1)
        cv2.polylines(doubtful, corners, True, 1, thickness=4)
        near = np.divmod(np.flatnonzero(doubtful.view(bool)), shape[1])
        inside[near] = points_in_poly(np.transpose(near), outline)
    return inside.view(bool)


def _shape_plots(
    shapes: list[tuple[str, str, np.ndarray]], to_photo: np.ndarray, size: tuple[int, int]
) -> Plots:
    for name, kind, corners in shapes:
        if kind in ("line", "path"):
            continue
        outline = corners @ to_photo[:2, :2].T + to_photo[:2, 2]
        if kind == "ellipse":  # given by the corners of its box
            turns = np.linspace(0, 2 * np.pi, 360)[:, None]
            sides = (outline[1] - outline[0]) / 2, (outline[3] - outline[0]) / 2
            outline = outline.mean(axis=0) + np.cos(turns) * sides[0] + np.sin(turns) * sides[1]
        low, high = (
            np.clip(end, 0, size).astype(int) for end in (outline.min(0), outline.max(0) + 1)
        )
        yield (
            name,
            np.s_[low[0] : high[0], low[1] : high[1]],
            fill_polygon(tuple(high - low), outline - low),
        )


def _label_plots(labels: np.ndarray, to_photo: np.ndarray, size: tuple[int, int]) -> Plots:
    run_starts = np.append(True, labels.ravel()[1:] != labels.ravel()[:-1])
    values = np.unique(np.append(labels.ravel()[run_starts], 0))
    grid = np.searchsorted(values, labels).astype(np.float32) + 1
    in_xy = to_photo[np.ix_([1, 0], [1, 0, 2])]
    placed = cv2.warpAffine(grid, in_xy, size[::-1], flags=cv2.INTER_NEAREST).astype(np.int32)
    for number, window in enumerate(ndimage.find_objects(placed)):
        if window and values[number]:
            yield str(values[number]), window, placed[window] == number + 1


def _measure(data: Any, mask: np.ndarray, plots: Plots, pixel_area: float, unit: str) -> Work[Rows]:
    yield Progress("Measuring", 0)
    valid, rows = as_photo(data).valid, []
    for name, window, inside in plots:
        inside = inside if valid is None else inside & valid[window]
        pixels, shaded = (int(np.count_nonzero(m)) for m in (inside, inside & mask[window]))
        rows.append(
            {
                "plot": name,
                "shadow fraction": shaded / pixels if pixels else None,
                f"shadow area ({unit})": shaded * pixel_area,
                f"area ({unit})": pixels * pixel_area,
            }
        )
    return rows


class MeasureWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Measure", "Tabulate the photo's mask, as edited, by plot")
        self.plots = ComboBox(
            label="Plots", choices=self._plot_choices, tooltip="A Shapes layer, or a Labels layer"
        )
        self.table: Any = Table()
        self.table.read_only = True
        self.save_button = PushButton(text="Save table…", tooltip="Write the table as CSV")
        self.rows: Rows = []
        self.lay_out([self.plots], [], [self.table, self.save_button])
        self.save_button.clicked.connect(lambda: self.guarded(self._ask_to_save))

    def _plot_choices(self, _: Any = None) -> list[tuple[str, str]]:
        found = (
            x
            for x in reversed(list(self.viewer.layers))
            if isinstance(x, Shapes | Labels) and not origins.origin(x)
        )
        return [(layer.name, origins.identity(layer)) for layer in found if layer.ndim == 2]

    def start(self, source: Any) -> None:
        plots, mask = (
            layers.find(self.viewer, self.plots.value),
            layers.output(self.viewer, source, roles.MASK),
        )
        data = layers.finest(source)
        if mask is None or mask.data.shape != data.shape[:2]:
            raise ShadowError("Detect this photo's shadows first.")
        if plots is None:
            raise ShadowError("Add a Shapes or Labels layer, and draw the plots on it.")
        to_world, size = layers.to_world(source), mask.data.shape
        to_photo = np.linalg.inv(to_world) @ layers.to_world(plots)
        if isinstance(plots, Shapes):
            names = plots.features.get("name", range(1, len(plots.data) + 1))
            shapes = zip(map(str, names), plots.shape_type, map(np.array, plots.data), strict=True)
            found = _shape_plots(list(shapes), to_photo, size)
        else:
            found = _label_plots(np.array(layers.finest(plots)), to_photo, size)
        unit, pixel_area = (
            f"{source.units[0] * source.units[1]:~P}",
            abs(float(np.linalg.det(to_world))),
        )
        self.submit(
            source, _measure(data, layers.mask_values(mask), found, pixel_area, unit), self._show
        )

    def _show(self, _: Any, rows: Rows) -> None:
        self.rows = rows
        self.table.value = [
            {key: f"{v:.10g}" if isinstance(v, float) else v or "" for key, v in row.items()}
            for row in rows
        ]
        self.table.native.verticalHeader().hide()
        self.table.native.resizeColumnsToContents()
        self.runner.say("" if rows else "That layer has no plots with an area.")

    def save_table(self, path: Path) -> None:
        write_csv(path, list(self.rows[0]), self.rows)
        self.runner.say(f"Wrote {path}.")

    def _ask_to_save(self) -> None:
        if not self.rows:
            raise ShadowError("Measure first.")
        if path := self.ask_where_to_save("Save the table", "plots", ".csv"):
            self.save_table(path)
