"""Time and memory through the API, the command line and the widgets.

`python -m benchmarks.speed PHOTO [api] [cli] [widgets]`. The photo is resized to each size, so it
should be large. The widgets need a display.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import skimage.segmentation

import napari_shadow as ns
from benchmarks.tables import heading, row
from napari_shadow.core.methods import DETECTORS, REMOVERS

SIZES = {"640 × 480": (640, 480), "2 MP": (1632, 1224), "12 MP": (4000, 3000)}
REPEATS = 5


def seconds(action: Callable[[], object], repeats: int = REPEATS) -> str:
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return f"{np.median(times[1:]):.3f}"


def api(photos: dict[str, np.ndarray]) -> None:
    heading("API, seconds", *photos)
    for name in DETECTORS:
        row(name, *(seconds(lambda p=p, m=name: ns.detect(p, m)) for p in photos.values()))
    given = [(photo, ns.detect(photo).mask) for photo in photos.values()]
    for name in REMOVERS:
        row(name, *(seconds(lambda g=g, m=name: ns.remove(*g, m)) for g in given))
    yardstick = skimage.segmentation.slic
    row(
        "`skimage.segmentation.slic`",
        *(seconds(lambda p=p: yardstick(p, 600), 1) for p in photos.values()),
    )


def command(*words: object) -> tuple[float, float]:
    """Seconds and peak MB of a fresh process."""
    # Through a small parent, since a child's peak starts at the size of the process that forked it.
    probe = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3);"
    )
    probe += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    started = time.perf_counter()
    line = [
        sys.executable,
        "-S",
        "-c",
        probe,
        sys.executable,
        "-m",
        "napari_shadow",
        *map(str, words),
    ]
    kilobytes = int(subprocess.check_output(line))
    return time.perf_counter() - started, kilobytes / 1024


def cli(photos: dict[str, np.ndarray]) -> None:
    heading("Command, file to file", *photos)
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{index}.jpg") for index in range(len(photos))]
        for path, photo in zip(paths, photos.values(), strict=True):
            cv2.imwrite(str(path), photo[..., ::-1])
        for verb in ("detect", "remove"):
            runs = (command(verb, path, "-o", Path(name, verb)) for path in paths)
            row(f"`{verb}`", *("{:.2f} s, {:.0f} MB".format(*run) for run in runs))
        os.environ["NUMBA_CACHE_DIR"] = name
        first = command("detect", paths[0], "-o", Path(name, "first"), "--method", "lookop-mrf")
        del os.environ["NUMBA_CACHE_DIR"]
    print(f"\n--help: {command('--help')[0]:.2f} s. First lookop-mrf, compiling: {first[0]:.1f} s.")


def widgets(photos: dict[str, np.ndarray]) -> None:
    import napari
    from qtpy.QtWidgets import QApplication

    viewer, rng = napari.Viewer(), np.random.default_rng(0)
    detect, remove = (
        viewer.window.add_plugin_dock_widget("napari-shadow", f"{name} shadows")[1]
        for name in ("Detect", "Remove")
    )

    def settled(action: Callable[[], object]) -> None:
        action()
        for _ in range(2):
            QApplication.processEvents()
            while detect.runner.busy or remove.runner.busy:
                time.sleep(0.001)
                QApplication.processEvents()

    def dab() -> None:
        strokes = viewer.layers["photo strokes"]
        strokes.paint(rng.uniform(0, strokes.data.shape), int(rng.integers(1, 3)))

    actions = {
        "Detect shadows": detect.run,
        "A stroke": dab,
        "Sensitivity": lambda: setattr(detect.sensitivity, "value", rng.uniform(0.3, 0.7)),
        "Remove shadows": remove.run,
        "Strength": lambda: setattr(remove.strength, "value", rng.uniform(0.5, 1.2)),
    }
    columns = []
    for photo in photos.values():
        viewer.layers.clear()
        viewer.add_image(photo, name="photo")
        settled(lambda: detect.take_brush(1))
        columns.append([seconds(lambda a=action: settled(a)) for action in actions.values()])
    heading("Widgets, seconds to the screen", *photos)
    for cells in zip(actions, *columns, strict=True):
        row(*cells)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    original = cv2.imread(arguments.photo, cv2.IMREAD_COLOR_RGB)
    resized = {
        n: cv2.resize(original, size, interpolation=cv2.INTER_AREA) for n, size in SIZES.items()
    }
    for part in (api, cli, widgets):
        if not arguments.parts or part.__name__ in arguments.parts:
            part(resized)
