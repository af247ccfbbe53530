"""Render the plugin's sample photos: `python -m training.scenes.samples`.

Their only textures are scikit-image's grass and gravel, which are CC0.
"""

from pathlib import Path

import cv2
import mitsuba as mi
import numpy as np
import skimage.data
from PIL import Image

from training.camera import GAMMA
from training.scenes import ground, layouts, tracing
from training.scenes.layers import MOST_FACING
from training.scenes.shapes import Kind, Solids

FOLDER = Path(__file__).parents[2] / "src/napari_shadow/plugin/photos"
SKYLIGHT = np.array([0.2, 0.25, 0.33], np.float32)  # against the sun on level ground
TRACED, SIDE = 1200, 800  # tracing more pixels than are kept smooths the edges
BRIGHT = 0.5  # the linear level of the brightest tenth


ROOFS = ((0.72, 0.64, 0.56), (0.64, 0.65, 0.68), (0.62, 0.6, 0.57))
CARS = ((0.8, 0.2, 0.18), (0.85, 0.85, 0.85), (0.3, 0.5, 0.8))


def village(rng: np.random.Generator, library: layouts.Library) -> layouts.Layout:
    """Houses and trees along a road, far enough apart that each shadow can be picked."""
    solids, extent = Solids(rng), 100.0
    paint = ground.cover(rng, library.textures, "dry grass") * (0.92, 1.03, 0.85)
    road = ground.cover(rng, library.textures, "asphalt") * 1.2
    ground.add_road(rng, paint, road, ground.SIDE // 2, 28)
    for column, x in enumerate(np.arange(-44, 45, 22)):
        for side in (-1, 1):
            base, height = np.array([x + 4 * side, 15 * side, 0]), rng.uniform(3.5, 5.5)
            size, roof = rng.uniform((9, 6.5), (12, 8)), ROOFS[rng.integers(len(ROOFS))]
            solids.box(base, (*size, height), 0, (0.85, 0.82, 0.76))
            solids.roof(base + np.array([0, 0, height]), (*1.06 * size, 1.6), 0, roof, 0.3)
            behind = base + np.array([rng.uniform(-6, 6), side * rng.uniform(15, 19), 0])
            radius = rng.uniform(2.4, 3.8)
            solids.tree(behind, radius, 2.2 * radius, (0.4, 0.54, 0.24), "round", 0.3)
        car = np.array([x + rng.uniform(-5, 5), (-1) ** column * 1.9, 0])
        solids.box(car, (4.3, 1.8, 0.9), 0, CARS[column % len(CARS)], Kind.OBJECT)
        solids.box(car, (2.2, 1.6, 1.4), 0, CARS[column % len(CARS)], Kind.OBJECT)
    return layouts.Layout(solids, paint, extent, np.array([8.0, -25, 350]), 0.36 * extent)


SAMPLES = {"town": (village, 2), "orchard": (layouts.orchard, 5)}  # a layout and its seed


def photograph(arrange, seed: int) -> np.ndarray:
    textures = [np.dstack([grey] * 3) for grey in (skimage.data.grass(), skimage.data.gravel())]
    lawn = (textures[0] * np.array([0.8, 1, 0.55])).astype(np.uint8)
    library, rng = layouts.Library(textures, [lawn], []), np.random.default_rng(seed)
    tracing.SIZE = TRACED
    layers = tracing.trace(rng, arrange(rng, library), library)
    facing, visible, sky = cv2.split(layers.light.astype(np.float32) / 255)
    light = (0.6 + 0.4 * sky)[..., None] * SKYLIGHT + (MOST_FACING * facing * visible)[..., None]
    radiance = (layers.albedo / np.float32(255)) ** GAMMA * light
    radiance = cv2.resize(radiance, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    radiance *= BRIGHT / np.quantile(radiance.mean(axis=2), 0.9)
    return np.rint(255 * radiance.clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)


def main() -> None:
    mi.set_variant("llvm_ad_rgb")
    FOLDER.mkdir(exist_ok=True)
    for name, (arrange, seed) in SAMPLES.items():
        picture = Image.fromarray(photograph(arrange, seed))
        picture.save(FOLDER / f"{name}.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    main()
