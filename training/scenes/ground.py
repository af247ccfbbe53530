"""Maps of the ground's colour, as float32 sRGB, painted with real textures."""

import cv2
import numpy as np

from training.chance import Rng, fractal_noise, log_uniform, pick

SIDE = 768
COVERS = {
    "lawn": (0.36, 0.45, 0.22),
    "dark grass": (0.22, 0.32, 0.19),
    "dry grass": (0.6, 0.54, 0.38),
    "soil": (0.5, 0.4, 0.31),
    "dark soil": (0.28, 0.23, 0.2),
    "sand": (0.74, 0.66, 0.54),
    "concrete": (0.66, 0.65, 0.62),
    "asphalt": (0.42, 0.42, 0.43),
    "new asphalt": (0.25, 0.25, 0.27),
    "snow": (0.9, 0.9, 0.92),
}
NATURAL = ("lawn", "dark grass", "dry grass", "dry grass", "soil", "soil", "dark soil", "sand")
PAVED = ("concrete", "concrete", "asphalt", "asphalt", "new asphalt")
WATERS = (
    (0.16, 0.24, 0.3),
    (0.15, 0.3, 0.46),
    (0.2, 0.3, 0.25),
    (0.25, 0.42, 0.5),
    (0.17, 0.19, 0.19),
)


def varied(rng: Rng, colour, brightness: float = 0.14, hue: float = 0.04) -> np.ndarray:
    change = np.exp(rng.normal(0, brightness) + rng.normal(0, hue, 3))
    return np.clip(colour * change, 0.03, 0.95).astype(np.float32)


def tiled(rng: Rng, texture: np.ndarray, least: float = 0.2, most: float = 1.0) -> np.ndarray:
    """The texture at a random angle, each copy of it covering that share of the map's side."""
    side = round(SIDE * log_uniform(rng, least, most))
    small = cv2.resize(texture, (side, side), interpolation=cv2.INTER_AREA)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    mirrored = cv2.warpAffine(small, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    return mirrored.astype(np.float32) / 255


def cover(rng: Rng, textures: list[np.ndarray], name: str) -> np.ndarray:
    """One kind of ground: its own colour, a real texture's grain, and stains."""
    grain = tiled(rng, pick(rng, textures), 0.1, 0.6) + 0.05
    grain = grain / grain.mean(axis=(0, 1)) - 1
    roughness = rng.uniform(0.02, 0.11 if name in NATURAL else 0.05)
    grain *= min(1.0, roughness / (grain[::8, ::8].std() + 1e-3))
    stains = roughness * fractal_noise(rng, SIDE, int(rng.integers(4, 20)), rng.uniform(0.6, 0.9))
    return varied(rng, COVERS[name]) * (1 + grain + stains[..., None])


def water(rng: Rng) -> np.ndarray:
    cells = int(rng.integers(30, 260))
    grid = rng.standard_normal((cells, cells // int(rng.integers(1, 6))), np.float32)
    waves = cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    waves += rng.uniform(0.3, 1.5) * fractal_noise(rng, SIDE, 3, 0.75)
    glints = rng.uniform(0, 0.5) * np.maximum(waves - 2.2, 0)
    ripples = 1 + log_uniform(rng, 0.01, 0.14) * waves
    return varied(rng, pick(rng, WATERS), 0.25) * ripples[..., None] + glints[..., None]


def patches(rng: Rng, share: float, cells: int) -> np.ndarray:
    """Ragged regions that cover about `share` of the map."""
    noise = fractal_noise(rng, SIDE, cells, rng.uniform(0.3, 0.65))
    level = np.quantile(noise[::8, ::8], 1 - share)
    return np.clip((noise - level) * log_uniform(rng, 3, 40) + 0.5, 0, 1)[..., None]


def countryside(rng: Rng, textures: list[np.ndarray]) -> np.ndarray:
    ground = cover(rng, textures, "snow" if rng.random() < 0.04 else pick(rng, NATURAL))
    for _ in range(rng.integers(3)):
        where = patches(rng, rng.uniform(0.1, 0.5), int(rng.integers(3, 12)))
        ground += (cover(rng, textures, pick(rng, NATURAL)) - ground) * where
    return ground


def add_parcels(rng: Rng, ground: np.ndarray, textures: list[np.ndarray], largest: float) -> None:
    """Lawns, yards, fields and car parks: hard edges between light and dark that are no shadow."""
    for _ in range(4):
        paint = cover(rng, textures, pick(rng, NATURAL + PAVED))
        for _ in range(rng.integers(1, 3 + int(1 / largest))):
            (top, left), size = rng.integers(SIDE, size=2), rng.uniform(0.15, 1, 2) * largest * SIDE
            window = np.s_[top : top + int(size[0]), left : left + int(size[1])]
            ground[window] = paint[window] * rng.uniform(0.85, 1.15)


def add_road(rng: Rng, ground: np.ndarray, paint: np.ndarray, middle: int, half: int) -> None:
    """Along the rows of `ground`, with kerbs and a dashed line."""
    low, high, kerb = max(middle - half, 0), middle + half, max(half // 4, 1)
    ground[max(low - kerb, 0) : high + kerb] = varied(rng, COVERS["concrete"])
    ground[low:high] = paint[low:high]
    if rng.random() < 0.6:
        ground[middle : middle + 1 + half // 25, np.arange(SIDE) // max(half, 2) % 2 == 0] = 0.85
