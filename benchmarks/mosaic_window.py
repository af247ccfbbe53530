"""A 1,000 MP GeoTIFF in a real window: `python -m benchmarks.mosaic_window [PHOTO]`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import tifffile

from benchmarks.tables import heading, row
from benchmarks.timing import brief, peak_megabytes

SHAPE = 24_576, 40_960
TILE, PERIOD, LEVELS = 512, 4096, 8
GEOTIFF_TAGS = [
    (33550, "d", 3, (0.05, 0.05, 0)),  # the pixel's size
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),  # its corner
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),  # UTM zone 33 north
]


def make_mosaic(path: Path, photo: np.ndarray, levels: int = LEVELS) -> None:
    """The photo mirrored over and over, so that only a few tiles need encoding."""
    side = min(photo.shape[:2])
    quarter = cv2.resize(photo[:side, :side], (PERIOD // 2,) * 2, interpolation=cv2.INTER_CUBIC)
    pattern = np.pad(quarter, [(0, PERIOD // 2)] * 2 + [(0, 0)], "symmetric")
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level in range(levels):
            small = cv2.resize(pattern, (PERIOD >> level,) * 2, interpolation=cv2.INTER_AREA)
            small = np.tile(small, (max(1, TILE // len(small)),) * 2 + (1,))
            encoded = {
                (y, x): imagecodecs.jpeg_encode(small[y : y + TILE, x : x + TILE].copy(), 90)
                for y, x in product(range(0, len(small), TILE), repeat=2)
            }
            shape = [length >> level for length in SHAPE]
            places = product(*(np.arange(0, length, TILE) % len(small) for length in shape))
            file.write(
                map(encoded.__getitem__, places),
                shape=(*shape, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="rgb",
                subfiletype=int(level > 0),
                extratags=[] if level else GEOTIFF_TAGS,
                metadata=None,
            )


class Window:
    def __init__(self, with_refining: bool) -> None:
        import napari

        from napari_shadow.cli.window import add_widgets

        self.viewer, self.with_refining = napari.Viewer(), with_refining
        self.detect, self.remove = add_widgets(self.viewer)
        self.arrivals: dict[str, float] = {}
        self.viewer.layers.events.connect(self._note)
        ready = time.perf_counter() + 1
        self._wait(lambda: time.perf_counter() > ready)

    def _note(self, event: Any) -> None:
        if event.type in ("inserted", "data"):
            layer = event.value if event.type == "inserted" else event.sources[0]
            self.arrivals.setdefault(layer.name, time.perf_counter())

    def _wait(self, is_done: Callable[[], object]) -> float:
        """Gives the longest that the event loop did not turn."""
        from qtpy.QtWidgets import QApplication

        ticks, idle = [time.perf_counter()], 0
        while idle < 2:
            QApplication.processEvents()
            ticks.append(time.perf_counter())
            time.sleep(0.005)
            idle = idle + 1 if is_done() else 0
        return float(np.diff(ticks).max())

    def measure(self, name: str, action: Callable[[], object], *awaited: str) -> None:
        from napari_shadow.plugin.large.actions import follower_of

        self.arrivals.clear()
        started, used = time.perf_counter(), time.process_time()
        action()
        stalls = [time.perf_counter() - started]
        stalls.append(self._wait(lambda: self.arrivals.keys() >= set(awaited)))
        shown, used, refined = time.perf_counter() - started, time.process_time() - used, ""
        if self.with_refining and (follower := follower_of(self.detect.source())):
            stalls.append(self._wait(lambda: not follower.busy))
            refined = brief(time.perf_counter() - started)
        row(name, brief(shown), brief(used), refined, brief(max(stalls)), round(peak_megabytes()))

    def look_at(self, place: tuple[int, int], coarseness: float) -> None:
        camera, photo = self.viewer.scene.camera, self.detect.source()
        camera.center, camera.zoom = photo.data_to_world(place), 1 / (coarseness * photo.scale[0])


def run(path: Path, with_refining: bool) -> None:
    window, mask, result = (
        Window(with_refining),
        "map shadows (preview)",
        "map shadow-free (preview)",
    )
    heading("Action", "On screen, s", "CPU, s", "Refined, s", "Longest stall, s", "Peak MB")
    window.measure("Open", lambda: window.detect.open_photo(path), "map")
    window.measure("Detect shadows, the first time", window.detect.run, mask)
    window.measure("Remove shadows, the first time", window.remove.run, result)
    for name, place, coarseness in (
        ("Zoom to 1/4 size", (12_000, 20_000), 4),
        ("Zoom to full size", (12_000, 20_000), 1),
        ("Pan by a screen", (12_000, 21_000), 1),
        ("Jump to a far corner", (2000, 38_000), 1),
    ):
        window.measure(name, lambda x=place, y=coarseness: window.look_at(x, y), mask, result)
    window.viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photo", nargs="?", default=files("napari_shadow.plugin") / "photos/town.jpg"
    )
    parser.add_argument("--no-overviews", action="store_true")
    parser.add_argument("--first-look", action="store_true", help="do not wait for the refining")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        original = cv2.imread(str(given.photo), cv2.IMREAD_COLOR_RGB)
        make_mosaic(
            mosaic := Path(folder, "map.tif"), original, 1 if given.no_overviews else LEVELS
        )
        run(mosaic, not given.first_look)
