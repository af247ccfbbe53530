"""Each widget's actions in a real window: the time to the screen, and the longest stall."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.tables import heading, row
from benchmarks.timing import (
    LONG,
    SIZES,
    brief,
    in_fresh_process,
    is_wanted,
    peak_megabytes,
    read,
    reset_peak,
)

REPEATS = 4
SLOWEST = "Train model, LooKOP"
NAPARI_ALONE = "Baseline: napari adds the photo"


class Window:
    def __init__(self) -> None:
        import napari

        self.viewer, self.panels = napari.Viewer(), {}
        self.openings: list[tuple[float, float]] = []

    def panel(self, name: str) -> Any:
        def open_it() -> None:
            for panel in self.panels.values():
                panel.native.parent().hide()
            self.panels[name] = self.viewer.window.add_plugin_dock_widget("napari-shadow", name)[1]

        self.openings.append(self.watch(open_it))
        return self.panels[name]

    def watch(self, action: Callable[[], object]) -> tuple[float, float]:
        """Seconds until all is drawn, and the longest that the event loop did not turn."""
        from qtpy.QtWidgets import QApplication

        ticks, idle = [time.perf_counter()], 0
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
        return ticks[-1] - ticks[0], float(np.diff(ticks).max())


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

    yield NAPARI_ALONE, add_photo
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
    window.watch(
        lambda: viewer.add_shapes([[[0, 0], [0, width], [height, 0]]], shape_type="polygon")
    )
    window.watch(lambda: setattr(viewer.layers.selection, "active", viewer.layers["photo"]))
    yield "Measure plots", window.panel("Measure plots").run
    train = window.panel("Train model")
    yield "Train model, adapting", train.run
    train.method.value = "lookop-mrf"
    yield SLOWEST, train.run
    window.watch(start_afresh)
    chromaticity = window.panel("Chromaticity MRF")
    yield "Chromaticity MRF", chromaticity.run
    yield "Its sliders", slide(chromaticity.beta, 0.5, 0.9)
    with chromaticity.form.changed.blocked():
        chromaticity.form.value = "paper"
    yield "Its sliders, paper form", slide(chromaticity.beta, 0.35, 0.7)
    window.watch(start_afresh)
    yield "Segment regions", window.panel("Segment regions").run
    window.watch(start_afresh)
    compare = window.panel("Compare detectors")
    yield "Compare detectors", compare.run
    yield "Leaving the comparison", compare.leave, compare.run
    batch = window.panel("Process folder")
    cv2.imwrite(str(folder / "photo.jpg"), photo[..., ::-1])
    yield "Open…", partial(detect.open_photo, folder / "photo.jpg")
    batch.input.value = folder

    def process() -> None:
        batch.output.value = folder / f".{rng.integers(10**9)}"
        batch.run()

    yield "Process folder, one photo", process


def summarise(first: tuple[float, float], *later: tuple[float, float]) -> tuple[float, ...]:
    """The median time, the longest stall on first use and on later ones, and the peak."""
    seconds, stalls = zip(*later, strict=True)
    return np.median(seconds), first[1], max(stalls), peak_megabytes()


def measure(path: Path | None, size: str) -> dict[str, tuple[float, ...]]:
    window, results = Window(), {}
    window.watch(lambda: None)
    with tempfile.TemporaryDirectory() as folder:
        for name, action, *before in script(window, read(path, size), Path(folder)):
            if name == SLOWEST and not is_wanted(name):  # the others prepare for later rows
                continue
            reset_peak()
            runs = ([window.watch(step) for step in (*before, action)][-1] for _ in range(REPEATS))
            first = next(runs)
            results[name] = summarise(first, *islice(runs, 1 if first[0] > LONG else None))
    results["Opening a widget"] = summarise(*window.openings)
    window.viewer.close()
    return results


def widgets(path: Path | None) -> None:
    columns = [in_fresh_process(measure, path, size) for size in SIZES]
    heading("Widgets: seconds, peak MB", *SIZES)
    for name in columns[0]:
        row(name, *(f"{brief(each[name][0])}, {each[name][3]:.0f}" for each in columns))
    heading("Longest stall in seconds: first use, later", *SIZES)
    for name in columns[0]:
        row(name, *("{:.2f}, {:.2f}".format(*each[name][1:3]) for each in columns))
