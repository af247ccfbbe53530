"""Lighting a render: any sun, sky and clouds over the same rays."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from training.camera import GAMMA
from training.chance import Rng, fractal_noise, log_uniform
from training.scenes.layers import MOST_FACING, Layers
from training.scenes.shapes import Kind
from training.synthetic import crop

GRAZING = 0.25  # under this share of the sun's strength, a surface passes into its own shade


def load_scenes(folder: Path) -> list[Layers]:
    if not (paths := sorted(folder.glob("*.npz"))):
        raise SystemExit(f"There are no scenes in {folder}; run `python -m training.scenes` first.")
    return list(map(Layers.load, paths))


@dataclass(frozen=True)
class View:
    """A crop of a render, in linear light."""

    albedo: np.ndarray
    facing: np.ndarray
    visible: np.ndarray
    ambient: np.ndarray  # H x W x 3, against the sun on level ground
    ground: np.ndarray  # each of these three is the share of the pixel
    built: np.ndarray
    foliage: np.ndarray

    @property
    def sunlit(self) -> np.ndarray:
        return np.minimum(self.facing / GRAZING, 1)

    def radiance(self, visible: np.ndarray) -> np.ndarray:
        return self.albedo * (self.ambient + (self.facing * visible)[..., None])

    def exposure(self, rng: Rng, visible: np.ndarray) -> float:
        bright = np.quantile(self.radiance(visible)[::6, ::6].mean(axis=2), 0.9)
        return float(np.clip(log_uniform(rng, 0.2, 0.65) / (bright + 1e-4), 0.6, 6))

    def photograph(self, visible: np.ndarray, exposure: float) -> np.ndarray:
        return cv2.pow(self.radiance(visible) * np.float32(exposure) + 1e-6, 1 / GAMMA)


def skylight(rng: Rng) -> np.ndarray:
    """Blue under a clear sky, and neutral or warm under haze or indoors."""
    blueness = rng.uniform(0.1, 0.7) if rng.random() < 0.7 else rng.normal(0, 0.12)
    hue = blueness * np.array([-0.8, -0.1, 1]) + rng.normal(0, 0.04, 3)
    return (log_uniform(rng, 0.07, 0.55) * np.exp(hue)).astype(np.float32)


def random_view(rng: Rng, layers: Layers, size: int, least: float) -> View:
    tints = np.exp(rng.normal(0, 0.1, (1, 256, 1)) + rng.normal(0, 0.025, (1, 256, 3)))
    kinds = cv2.LUT(cv2.merge([layers.kinds] * 3), _KIND_PLANES)
    lighting = layers.light.copy()
    lighting[layers.kinds == Kind.SKY] = (128, 255, 255)  # the sky shines by itself
    arrays = [layers.albedo, lighting, kinds, cv2.merge([layers.owners] * 3)]
    albedo, light, kinds, owners = crop(rng, arrays, size, least, upright=0.6, nearest=(3,))
    albedo *= cv2.LUT(owners, tints.astype(np.float32))
    facing, visible, sky = cv2.split(light)
    floor = rng.uniform(0.2, 0.6)  # light bounces into places that see no sky
    ambient = (floor + (1 - floor) * sky)[..., None] * skylight(rng)
    linear = cv2.pow(albedo + 1e-4, GAMMA) + np.float32(rng.uniform(0, 0.015))
    return View(linear, facing * MOST_FACING, visible, ambient, *cv2.split(kinds))


_KIND_PLANES = 255 * (
    np.arange(256)[None, :, None] == np.array([Kind.GROUND, Kind.BUILT, Kind.FOLIAGE])
).astype(np.uint8)


def cloud_shadow(rng: Rng, size: int) -> np.ndarray:
    noise = fractal_noise(rng, size, int(rng.integers(2, 4)), 0.45)
    level = np.quantile(noise[::8, ::8], rng.uniform(0.4, 0.85))
    return np.clip(0.5 + (noise - level) * log_uniform(rng, 1.5, 6), 0, 1).astype(np.float32)
