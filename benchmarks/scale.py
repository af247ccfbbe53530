"""Folders and a mosaic, beside only reading and writing them: `python -m benchmarks.scale PHOTO`.

The mosaic's baseline needs GDAL's `gdal_translate`.
"""

import argparse
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import rasterio

from benchmarks.command_speed import command
from benchmarks.tables import heading, row
from benchmarks.timing import brief, clock

SMALL_PHOTOS, LARGE_PHOTOS = 60, 12
MOSAIC_SIDE = 12_000
THREADS = 2
REPEATS = 3
COG = f"-q -of COG -co COMPRESS=DEFLATE -co LEVEL=1 -co NUM_THREADS={THREADS}"


def make_folder(folder: Path, photos: list[np.ndarray]) -> Path:
    folder.mkdir()
    for index, photo in enumerate(photos):
        cv2.imwrite(str(folder / f"{index}.jpg"), photo[..., ::-1])
    return folder


def make_mosaic(path: Path, photo: np.ndarray) -> Path:
    side = MOSAIC_SIDE
    padding = [(0, max(0, side - length)) for length in photo.shape[:2]]
    pixels = np.pad(photo, [*padding, (0, 0)], "symmetric")[:side, :side]
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.05, 0, 5e5, 0, -0.05, 4e6)}
    storage = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "jpeg"}
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", **place, **storage
    ) as file:
        file.write(np.moveaxis(pixels, 2, 0))
    return path


def only_copy(source: Path) -> None:
    if source.is_file():
        copy = source.with_stem("copy")
        subprocess.run(["gdal_translate", *COG.split(), source, copy], check=True)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda path: cv2.imencode(".jpg", cv2.imread(str(path))), source.iterdir()))


def beside_a_copy(source: Path, line: str) -> tuple[float, float, float]:
    """The command's seconds and peak MB, and the seconds of a plain copy."""
    with tempfile.TemporaryDirectory(dir=source.parent) as output:
        return *command(*line.split(), source, "-o", output), clock(lambda: only_copy(source))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    original = cv2.imread(parser.parse_args().photo, cv2.IMREAD_COLOR_RGB)
    room = np.subtract(original.shape[:2], (480, 640))
    corners = np.random.default_rng(0).integers(room, size=(SMALL_PHOTOS, 2))
    heading("Command", "Input", "Seconds", "Peak MB", "Times a plain copy")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        small = make_folder(
            root / "small", [original[y : y + 480, x : x + 640] for y, x in corners]
        )
        large = make_folder(root / "large", [original] * LARGE_PHOTOS)
        mosaic = make_mosaic(root / "mosaic.tif", original)
        for source, label, line in (
            (small, f"{SMALL_PHOTOS} photos of 0.3 MP", "detect"),
            (
                large,
                f"{LARGE_PHOTOS} photos of {original.size / 3e6:.0f} MP",
                "remove --format jpg",
            ),
            (mosaic, f"A {MOSAIC_SIDE**2 / 1e6:.0f} MP GeoTIFF", "remove"),
        ):
            runs = [beside_a_copy(source, line) for _ in range(REPEATS)]
            took, peak, floor = np.median(runs, axis=0)
            row(f"`{line}`", label, brief(took), round(peak), brief(took / floor))
