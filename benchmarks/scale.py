"""Folders and mosaics at two sizes each: `python -m benchmarks.scale PHOTO`."""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import tifffile

from benchmarks.command_speed import command
from benchmarks.tables import heading, row

PHOTOS = (100, 1000)
MOSAIC_SIDES = (3800, 12_000)
TILE = 512


def make_folder(folder: Path, photo: np.ndarray, count: int) -> None:
    """Different 640 × 480 views of one photo."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    for index in range(count):
        y, x = rng.integers(np.subtract(photo.shape[:2], (480, 640)))
        cv2.imwrite(str(folder / f"{index}.jpg"), photo[y : y + 480, x : x + 640, ::-1])


def make_mosaic(path: Path, photo: np.ndarray, side: int) -> None:
    padding = [(0, max(0, side - length)) for length in photo.shape[:2]]
    pixels = np.pad(photo, [*padding, (0, 0)], "symmetric")[:side, :side]
    tifffile.imwrite(path, pixels, tile=(TILE, TILE), compression="jpeg")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    original = cv2.imread(parser.parse_args().photo, cv2.IMREAD_COLOR_RGB)
    heading("Command", "Input", "Seconds", "Rate", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for count in PHOTOS:
            make_folder(root / str(count), original, count)
            took, peak = command("detect", root / str(count), "-o", root / f"masks {count}")
            row("`detect`", f"{count} photos", took, f"{count / took:.1f} photos/s", round(peak))
        for side in MOSAIC_SIDES:
            make_mosaic(path := root / f"{side}.tif", original, side)
            for verb in ("detect", "remove"):
                took, peak = command(verb, path, "-o", root / verb)
                size = side**2 / 1e6
                row(
                    f"`{verb}`",
                    f"{size:.0f} MP mosaic",
                    took,
                    f"{size / took:.1f} MP/s",
                    round(peak),
                )
