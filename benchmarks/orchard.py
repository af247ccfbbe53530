"""A made-up orchard from above, in any sun, with its true shade."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import colour

SPACING = 80  # pixels between trees
SUN, SKY = np.array([1.0, 0.95, 0.85]), np.array([0.8, 0.95, 1.25])


def noise(rng: np.random.Generator, shape: tuple[int, int], size: float) -> np.ndarray:
    grid = rng.normal(size=[max(2, round(side / size)) for side in shape]).astype(np.float32)
    return cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True)
class Orchard:
    albedo: np.ndarray  # linear
    height: np.ndarray  # in pixels

    @classmethod
    def plant(cls, seed: int, shape: tuple[int, int] = (400, 560)) -> Orchard:
        """The trees grow larger from left to right."""
        rng = np.random.default_rng(seed)
        y, x = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
        grass = np.clip(noise(rng, shape, 90) + 0.5 * noise(rng, shape, 12), 0, 1)[..., None]
        albedo = (1 - grass) * np.array([0.33, 0.26, 0.18]) + grass * np.array([0.2, 0.24, 0.09])
        albedo *= np.exp(0.08 * noise(rng, shape, 2) + 0.06 * noise(rng, shape, 9))[..., None]
        height, ragged = np.zeros(shape, np.float32), 0.1 * noise(rng, shape, 6)
        leaves = np.exp(0.25 * noise(rng, shape, 2.5))[..., None]
        for row in range(SPACING // 2, shape[0], SPACING):
            for column in range(SPACING // 2, shape[1], SPACING):
                radius = (12 + 14 * column / shape[1]) * rng.uniform(0.85, 1.15)
                down, across = rng.normal((row, column), 3)
                reach = np.hypot(y - down, x - across) / radius + ragged
                crown = reach < 1
                height[crown] = radius * (0.9 + 0.5 * np.sqrt(1 - reach[crown].clip(0) ** 2))
                albedo[crown] = leaves[crown] * (0.11, 0.2, 0.05) * rng.uniform(0.85, 1.15, 3)
        return cls(albedo.astype(np.float32), height)

    def shade(self, elevation: float, azimuth: float) -> np.ndarray:
        """Both are in degrees, and the azimuth runs clockwise from the top of the picture."""
        rise, towards = np.tan(np.radians(elevation)), np.radians(azimuth)
        shade = np.zeros(self.height.shape, bool)
        for step in range(2, int(min(self.height.max() / rise, 300)), 2):
            shift = np.rint([step * np.cos(towards), -step * np.sin(towards)]).astype(int)
            shade |= np.roll(self.height, shift, (0, 1)) - step * rise > self.height + 2
        return shade

    def light(self, shade: np.ndarray, sun: float, sky: float) -> np.ndarray:
        visible = 1 - cv2.GaussianBlur(shade.astype(np.float32), (0, 0), 0.8)
        hidden = (cv2.GaussianBlur(self.height, (0, 0), 8) - self.height).clip(0) / 40
        return self.albedo * (sun * SUN * visible[..., None] + sky * SKY * (1 - hidden[..., None]))

    def at(self, hour: float, *, cloud: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
        """The light at the equinox, 40° north; and the shade, or None if there is no sun."""
        turn, latitude = np.radians(15 * (hour - 12)), np.radians(40)
        sine = np.cos(latitude) * np.cos(turn)
        elevation = np.degrees(np.arcsin(sine))
        sky = 0.18 * np.sqrt(sine) + 0.01 if sine > 0 else 0.01 * np.exp(elevation)
        if cloud or sine <= 0:
            return self.light(self.height < 0, 0, sky * (1.6 if cloud else 1)), None
        azimuth = 180 + np.degrees(np.arctan2(np.sin(turn), np.cos(turn) * np.sin(latitude)))
        shade = self.shade(elevation, azimuth)
        return self.light(shade, 1.5 * sine * 0.7 ** (sine**-0.678), sky), shade


def photograph(light: np.ndarray, exposure: float = 1.6, seed: int = 0) -> np.ndarray:
    grain = np.random.default_rng(seed).normal(0, 0.004, light.shape)
    return np.rint(255 * (colour.to_srgb(light * exposure) + grain).clip(0, 1)).astype(np.uint8)


def automatic_exposure(light: np.ndarray, share: float = 1.0) -> float:
    """A camera that makes up for this `share` of the change in light, as far as it can."""
    return float(1.6 * min((0.1 / light.mean()) ** share, 300))
