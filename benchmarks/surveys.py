"""Measuring and teaching a site: `python -m benchmarks.surveys plots|series|sites [DATA]`.

Times are the process's own CPU time, so they hold on a busy machine. It runs on Linux.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine

from benchmarks.orchard import Orchard, automatic_exposure, noise, photograph
from benchmarks.strokes import correct
from benchmarks.tables import heading, row
from napari_shadow import jobs, validation
from napari_shadow.core.detection.result import conclude
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.core.photo import Photo, as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.training.examples import TrainingSettings, stroked_example

SIDE, PLOTS_DOWN, PLOTS_ACROSS = 12_000, 40, 25
DABBED, DABS, DAB_RADIUS = 3, 10, 3
Labelled = tuple[Photo, np.ndarray]  # with its truth, as strokes


def command(*words: object) -> tuple[float, int]:
    """CPU seconds and peak megabytes."""
    words = [sys.executable, "-m", "napari_shadow", *map(str, words)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def plots(folder: Path) -> None:
    """The plots are turned a little, given in degrees, and cover 83% of the mosaic."""
    from rasterio.warp import transform_geom

    tile, grid = (
        photograph(Orchard.plant(0, (480, 480)).at(10)[0]),
        Affine(0.02, 0, 5e5, 0, -0.02, 5e6),
    )
    strip = np.tile(cv2.resize(tile, (1200, 1200)), (1, SIDE // 1200, 1)).transpose(2, 0, 1)
    options = {"tiled": True, "blockxsize": 400, "blockysize": 400, "compress": "jpeg"}
    about = "GTiff", SIDE, SIDE, 3, "EPSG:32632", grid, "uint8"
    with rasterio.open(mosaic := folder / "mosaic.tif", "w", *about, **options) as file:
        for top in range(0, SIDE, 1200):
            file.write(strip, window=((top, top + 1200), (0, SIDE)))
    features, size = [], SIDE / np.array([PLOTS_ACROSS, PLOTS_DOWN])
    corners = np.array([[0.02, 0.07], [0.93, 0.02], [0.98, 0.93], [0.07, 0.98], [0.02, 0.07]])
    for cell in np.ndindex(PLOTS_ACROSS, PLOTS_DOWN):
        ring = (corners + cell) * size * (grid.a, grid.e) + (grid.c, grid.f)
        shape = {"type": "Polygon", "coordinates": [ring.tolist()]}
        features.append({"geometry": transform_geom("EPSG:32632", "EPSG:4326", shape)})
    (outlines := folder / "plots.geojson").write_text(json.dumps({"features": features}))
    heading("144 MP mosaic", "CPU seconds", "Peak MB")
    row("`detect`", *command("detect", mosaic, "-o", folder / "masks"))
    words = "measure", mosaic, "--plots", outlines, "-o", folder / "plots.csv"
    row("`measure`, 1,000 plots", *command(*words))
    row("`measure`, 1,000 plots, given the mask", *command(*words, "--masks", folder / "masks"))


def series(folder: Path) -> None:
    """With the quickest detector, since what is in question is everything else."""
    orchard = Orchard.plant(0, (160, 240))
    lights = [orchard.at(hour)[0] for hour in np.linspace(5, 19, 50)]
    frames = [photograph(light, automatic_exposure(light, 0.7))[..., ::-1] for light in lights]
    heading("Frames", "CPU seconds", "Peak MB")
    for count in (50, 500):
        video = folder / f"{count}.mp4"
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"mp4v"), 25, (240, 160))
        for index in range(count):
            writer.write(np.ascontiguousarray(frames[index * len(frames) // count]))
        writer.release()
        outputs = "-o", folder / "t.csv", "--map", folder / "m.tif", "--chart", folder / "c.png"
        row(count, *command("measure", video, *outputs, "--method", "chromaticity"))


def remembering(pixels: np.ndarray) -> Photo:
    return replace(as_photo(pixels), memo={})


def orchard_site(change: Callable[[Orchard, np.random.Generator], np.ndarray]) -> list[Labelled]:
    """`change` may repaint the orchard, and gives the sun's and the sky's strength."""
    site = []
    for seed in range(100, 108):
        orchard = Orchard.plant(seed)
        sun, sky = change(orchard, np.random.default_rng(seed))
        shade = orchard.shade(45, seed * 3 - 160)
        light = orchard.light(shade, sun, sky)
        truth = np.where(shade, SHADOW, LIT).astype(np.uint8)
        site.append((remembering(photograph(light, 1.2 * automatic_exposure(light))), truth))
    return site


def _mulched(orchard: Orchard, rng: np.random.Generator) -> tuple[float, float]:
    rows = np.arange(len(orchard.height))[:, None] + 2 * noise(rng, orchard.height.shape, 30)
    orchard.albedo[(abs(rows % 80 - 70) < 8) & (orchard.height == 0)] = 0.035, 0.04, 0.055
    return 0.8, 0.17


def _dark_crowns(orchard: Orchard, _: np.random.Generator) -> tuple[float, float]:
    orchard.albedo[orchard.height > 0] *= np.float32([0.25, 0.18, 0.9])
    return 0.8, 0.17


def aerial_sites(data: Path, change: Callable[[np.ndarray], np.ndarray]) -> Iterator[tuple]:
    points = defaultdict(list)
    for point in csv.DictReader((data / "aerial/test/points.csv").read_text().splitlines()):
        points[point["photo"]].append(point)
    sites = defaultdict(list)
    for name, marks in points.items():
        (path,) = (data / "aerial/test/images").glob(f"{name}.*")
        pixels = np.rint(255 * change(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) / 255))
        truth = np.zeros(pixels.shape[:2], np.uint8)
        for mark in marks:
            truth[int(mark["row"]), int(mark["column"])] = (
                SHADOW if mark["label"] == "shadow" else LIT
            )
        sites[name.split("_")[0]].append((remembering(pixels.astype(np.uint8)), truth))
    return ((name, site) for name, site in sites.items() if len(site) > DABBED + 1)


def dabs_on(photo: Photo, truth: np.ndarray) -> np.ndarray:
    """On the thickest errors; or, where only points are known, on those, the wrong ones first."""
    analysis = finish(jobs.analyse(photo, "deep", None))
    if truth.all():
        steps = correct(lambda x: conclude(photo, analysis, x).mask, truth == SHADOW, DABS)
        return list(steps)[-1][0]
    found, strokes = conclude(photo, analysis, None).mask, np.zeros_like(truth)
    places = sorted(map(tuple, np.argwhere(truth)), key=lambda x: found[x] == (truth[x] == SHADOW))
    for y, x in places[:DABS]:
        cv2.circle(strokes, (int(x), int(y)), DAB_RADIUS, int(truth[y, x]), -1)
    return strokes


def balanced_error(site: list[Labelled], model: object) -> float:
    counts = np.zeros((3, 2))
    for photo, truth in site:
        found = finish(jobs.detect(photo, "deep", model)).mask
        counts += np.bincount(2 * truth.ravel() + found.ravel(), minlength=6).reshape(3, 2)
    return 50 * (counts[SHADOW, 0] / counts[SHADOW].sum() + counts[LIT, 1] / counts[LIT].sum())


def teach(name: str, site: list[Labelled]) -> None:
    """It dabs the photos that are offered, and scores on all the others."""
    site = sorted(site, key=lambda x: -validation.doubt(finish(jobs.analyse(x[0], "deep", None))))
    examples = [
        replace(stroked_example(photo.pixels, dabs_on(photo, truth)), photo=photo)
        for photo, truth in site[:DABBED]
    ]
    seen = []
    work = validation.train_and_check(examples, "deep", TrainingSettings(), "cpu")
    check = finish(work, lambda progress: seen.append(progress.detail))
    model = next(detail for detail in seen if hasattr(detail, "deep"))
    errors = (f"{balanced_error(site[DABBED:], x):.1f}" for x in (None, model))
    row(name, len(site) - DABBED, *errors, check.verdict)


def sites(data: Path | None) -> None:
    heading("Site", "Other photos", "BER before", "BER after", "The check said")
    teach("Orchard, as rendered", orchard_site(lambda *_: (0.8, 0.17)))
    teach("Orchard with black mulch", orchard_site(_mulched))
    teach("Orchard with dark crowns", orchard_site(_dark_crowns))
    teach("Orchard in haze", orchard_site(lambda *_: (0.25, 0.6)))
    cameras = {"": lambda x: x, ", pale and in false colour": lambda x: x[..., [2, 0, 1]] ** 0.55}
    for camera, change in cameras.items() if data else ():
        for name, site in aerial_sites(data, change):
            teach(f"`{name}`{camera}", site)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["plots", "series", "sites"])
    parser.add_argument("data", type=Path, nargs="?", help="adds the aerial test tiles to sites")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given = arguments.data if arguments.part == "sites" else Path(scratch)
        {"plots": plots, "series": series, "sites": sites}[arguments.part](given)
