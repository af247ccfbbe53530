"""Each widget's actions in a real window: the time to the screen, and the longest stall."""

import compileall
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import napari_shadow
from benchmarks.tables import heading, row
from benchmarks.timing import (
    LONG,
    in_fresh_process,
    read,
)

REPEATS = 4
GLANCE = 2.0  # seconds in which a user takes in a new widget, and it may load what it needs
PANELS = 5  # as many as Compare shows
WINDOW_SIZES = ("0.3 MP", "12 MP")


class Window:
    def __init__(self) -> None:
        import napari

        self.viewer, self.panels = napari.Viewer(), {}
        self.buttons: list[Any] = []
        self.openings: list[tuple[float, float]] = []

    def panel(self, name: str) -> Any:
        def open_it() -> None:
            self.panels[name] = self.viewer.window.add_plugin_dock_widget("napari-shadow", name)[1]
            self.panels[name].native.parent().show()  # it may have been opened before

        # Apart, as for the baseline, since it makes napari redraw the canvas.
        self.watch(lambda: [panel.native.parent().hide() for panel in self.panels.values()])
        self.openings.append(self.watch(open_it, linger=GLANCE))
        return self.panels[name]

    def dock_button(self) -> None:
        from magicgui.widgets import PushButton

        self.buttons.append(self.viewer.window.add_dock_widget(PushButton(text="Run")))

    def hide_buttons(self) -> None:
        for dock in self.buttons:
            dock.hide()

    def watch(self, action: Callable[[], object], linger: float = 0) -> tuple[float, float]:
        """Seconds until all is drawn, and the longest stall until `linger` seconds after that."""
        from qtpy.QtCore import QTimer
        from qtpy.QtWidgets import QApplication

        ticks, idle = [time.perf_counter()], 0
        pulse = QTimer(interval=1)  # it also beats if the action itself lets events through
        pulse.timeout.connect(lambda: ticks.append(time.perf_counter()))
        pulse.start()
        action()
        while idle < 3:
            ticks.append(time.perf_counter())
            QApplication.processEvents()
            time.sleep(0.001)
            idle = (
                0
                if any(panel.runner.busy or panel.saver.busy for panel in self.panels.values())
                else idle + 1
            )
        ticks.append(time.perf_counter())
        drawn = ticks[-1]
        while ticks[-1] < drawn + linger:
            QApplication.processEvents()
            time.sleep(0.001)
            ticks.append(time.perf_counter())
        pulse.stop()
        return drawn - ticks[0], float(np.diff(ticks).max())


def script(window: Window, photo: np.ndarray, folder: Path) -> Any:
    """Yields each action once it is ready to run, and any step that must come before each run."""
    viewer, rng = window.viewer, np.random.default_rng(0)

    def slide(slider: Any, low: float, high: float) -> Callable[[], None]:
        return lambda: setattr(slider, "value", rng.uniform(low, high))

    def add_photo() -> None:
        viewer.add_image(photo, name="photo")

    def start_afresh() -> None:
        viewer.layers.clear()
        add_photo()

    def dab() -> None:
        place = rng.uniform(0, photo.shape[:2])
        viewer.layers["photo strokes"].paint(place, int(rng.integers(1, 3)))

    yield "Baseline: napari adds the photo", add_photo, viewer.layers.clear
    yield "Baseline: napari removes it", viewer.layers.clear, add_photo
    swap = "Baseline: napari swaps a photo and a mask for two others"
    yield swap, lambda: (start_afresh(), viewer.add_labels(np.zeros(photo.shape[:2], np.uint8)))
    window.watch(lambda: (viewer.layers.clear(), [add_photo() for _ in range(PANELS)]))
    for layer in viewer.layers:
        layer.name_overlay.visible = layer.name_overlay.box = True
    grid = partial(setattr, viewer.canvas.grid, "enabled")
    yield (
        "Baseline: napari turns on a grid of five named images",
        partial(grid, True),
        partial(grid, False),
    )
    window.watch(partial(grid, False))
    yield "Baseline: napari docks a button", window.dock_button, window.hide_buttons
    window.watch(window.hide_buttons)
    detect = window.panel("Detect shadows")
    window.watch(start_afresh)
    yield "Detect shadows", detect.run
    yield "Sensitivity", slide(detect.sensitivity, 0.3, 0.7)
    window.watch(partial(detect.take_brush, 1))
    yield "A stroke", dab
    remove = window.panel("Remove shadows")
    yield "Remove shadows", remove.run
    yield "Strength", slide(remove.strength, 0.5, 1.2)
    yield "Save work", partial(detect.save_work, viewer.layers["photo"], folder / "work.shadow")
    height, width = photo.shape[:2]
    triangle = [[[0, 0], [0, width], [height, 0]]]
    window.watch(lambda: viewer.add_shapes(triangle, shape_type="polygon"))
    window.watch(lambda: setattr(viewer.layers.selection, "active", viewer.layers["photo"]))
    yield "Measure plots", window.panel("Measure plots").run
    yield "Train model", window.panel("Train model").run
    for name in ("Chromaticity MRF", "Segment regions"):
        window.watch(start_afresh)
        yield name, window.panel(name).run
    window.watch(start_afresh)
    compare = window.panel("Compare detectors")
    yield "Compare detectors", compare.run, compare.leave
    yield "Leave", compare.leave, compare.run
    removal = "Baseline: napari removes one of six images, with all that loaded"
    window.watch(lambda: [add_photo() for _ in range(PANELS - 1)])
    yield removal, viewer.layers.pop, add_photo
    window.watch(start_afresh)
    (photos := folder / "photos").mkdir()
    for index in range(REPEATS + 1):
        cv2.imwrite(str(photos / f"{index}.jpg"), photo[..., ::-1])
    batch = window.panel("Process folder")
    batch.input.value, batch.output.value = photos, folder / "masks"
    yield "Process folder, 5 photos, then resuming", batch.run
    detect = window.panel("Detect shadows")
    yield "Open…", partial(detect.open_photo, photos / "0.jpg"), viewer.layers.clear
    window.watch(viewer.layers.clear)
    window.watch(partial(detect.open_photo, photos))
    yield "Next, until its mask", partial(detect.chooser.step, 1)


def summarise(first: tuple[float, float], *later: tuple[float, float]) -> tuple[float, ...]:
    """The median time, and the longest stall on first use and on later ones."""
    seconds, stalls = zip(*later, strict=True)
    return np.median(seconds), first[1], max(stalls)


def measure(path: Path | None, size: str) -> dict[str, tuple[float, ...]]:
    window, results = Window(), {}
    window.watch(lambda: None)
    with tempfile.TemporaryDirectory() as folder:
        for name, action, *before in script(window, read(path, size), Path(folder)):
            runs = ([window.watch(step) for step in (*before, action)][-1] for _ in range(REPEATS))
            first = next(runs)
            results[name] = summarise(first, *islice(runs, 1 if first[0] > LONG else None))
    results["Opening a widget"] = summarise(*window.openings)
    window.viewer.close()
    return results


def widgets(path: Path | None) -> None:
    # pip compiles a package as it installs it, but not one that is installed for editing.
    compileall.compile_dir(Path(napari_shadow.__file__).parent, quiet=1)
    columns = [in_fresh_process(measure, path, size) for size in WINDOW_SIZES]
    heading("Seconds; longest stall at first use, and later", *WINDOW_SIZES)
    for name in columns[0]:
        row(name, *("{:.2f}; {:.2f}, {:.2f}".format(*each[name]) for each in columns))
