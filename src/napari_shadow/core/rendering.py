"""A scene with known shadows: matte surfaces, Planckian lights and narrow-band sensors."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import colour

WAVELENGTHS = np.array([610e-9, 540e-9, 450e-9])
PLANCK_C2 = 1.4388e-2
SUN, SKY = 4800.0, 11000.0  # kelvin
MATERIALS = {
    "paving": (0.42, 0.40, 0.36),
    "grass": (0.15, 0.27, 0.07),
    "brick": (0.44, 0.20, 0.14),
    "mat": (0.035, 0.075, 0.065),
}


@dataclass(frozen=True)
class RenderedScene:
    image: np.ndarray  # uint8 sRGB
    mask: np.ndarray
    free: np.ndarray  # the same scene without its shadows
    dark_patch: np.ndarray  # a dark material in full light
    angle: float  # of the illuminant direction in (log R/G, log B/G), from shade to sun


def planckian(kelvin: float, wavelengths: np.ndarray) -> np.ndarray:
    power = wavelengths**-5 / np.expm1(PLANCK_C2 / (wavelengths * kelvin))
    return power / power[1]


def render_scene(
    seed: int = 0,
    shape: tuple[int, int] = (480, 640),
    *,
    shadows: bool = True,
    wavelengths: np.ndarray = WAVELENGTHS,
) -> RenderedScene:
    """A yard of paving, grass and brick under the shadows of a tree and a post."""
    rng = np.random.default_rng(seed)
    height, width = shape
    y, x = np.mgrid[:height, :width] / np.array(shape)[:, None, None]

    def noise(cells: int) -> np.ndarray:
        grid = rng.normal(size=(max(2, cells * height // width), cells))
        return cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)

    grass = y < 0.36 + rng.uniform(-0.1, 0.1) * (2 * x - 1)
    brick = ~grass & (x > 0.68 + 0.1 * y)
    patch = (np.abs(x - 0.14) < 0.08) & (np.abs(y - 0.84) < 0.08)
    reflectance = np.full((*shape, 3), MATERIALS["paving"])
    for name, where in (("grass", grass), ("brick", brick), ("mat", patch)):
        reflectance[where] = np.multiply(MATERIALS[name], rng.uniform(0.9, 1.1, 3))
    grain = np.where(grass, 0.16, 0.05) * noise(260) + 0.025 * noise(24)
    reflectance *= np.exp(grain)[..., None]

    across, down = rng.uniform(0.36, 0.46), rng.uniform(0.34, 0.44)
    crown = np.hypot((x - across) / 0.22, (y - down) / 0.22) + 0.1 * noise(14) < 1
    trunk = (np.abs(x - across - 0.2 * (y - down)) < 0.03) & (y > down)
    post = (np.abs(x - 0.84 + 0.25 * (y - 0.6)) < 0.035) & (y > 0.2)
    matte = cv2.GaussianBlur(((crown | trunk | post) & shadows).astype(float), (0, 0), width / 500)

    sun = planckian(SUN, wavelengths)
    full_light = np.array([1.3, 1.25, 1.15])  # as the camera balances the sun
    shade = rng.uniform(0.17, 0.27) * planckian(SKY, wavelengths) / sun * full_light
    sensor_noise = rng.normal(0, 0.003, reflectance.shape)

    def photograph(light: np.ndarray) -> np.ndarray:
        srgb = colour.to_srgb(reflectance * light) + sensor_noise
        return np.rint(255 * np.clip(srgb, 0, 1)).astype(np.uint8)

    red, green, blue = np.log(full_light / shade)
    return RenderedScene(
        photograph(full_light + matte[..., None] * (shade - full_light)),
        matte > 0.5,
        photograph(full_light),
        patch,
        float(np.degrees(np.arctan2(blue - green, red - green))),
    )
