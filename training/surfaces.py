"""Pictures with no shadow in them, but with dark things. They are float32 sRGB in 0..1."""

import string
from collections.abc import Callable

import cv2
import numpy as np

from training import synthetic
from training.chance import Rng, log_uniform, pick, smooth_noise
from training.corpus import Example

FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)


def ink(rng: Rng) -> list[float]:
    """A grey, a muted colour or a strong one, of any lightness."""
    colour = rng.uniform(0.03, 0.95) + rng.normal(0, pick(rng, (0, 0.02, 0.08, 0.25)), 3)
    return (255 * colour.clip(0, 1)).tolist()


def write(rng: Rng, canvas: np.ndarray, colour: list[float]) -> None:
    pitch, font = max(6, int(canvas.shape[1] * log_uniform(rng, 0.02, 0.14))), pick(rng, FONTS)
    for baseline in range(pitch, len(canvas), pitch):
        text = "".join(rng.choice(list(string.ascii_letters + " " * 10), rng.integers(90)))
        cv2.putText(canvas, text, (pitch, baseline), font, pitch / 42, colour, 1 + pitch // 22)


def graphic(rng: Rng, size: int) -> np.ndarray:
    """A page, a poster, a screen or a map: flat panels, shapes and text."""
    paper = rng.uniform(170, 255) + rng.normal(0, 5, 3) if rng.random() < 0.7 else ink(rng)
    paper = np.clip(paper, 0, 255)
    canvas = np.full((size, size, 3), paper, np.uint8)
    palette = [ink(rng) for _ in range(3)] + [(paper * rng.uniform(0.3, 0.92)).tolist()]
    if rng.random() < 0.5:
        write(rng, canvas, [rng.uniform(0, 70)] * 3)
    if rng.random() < 0.25:
        for _ in range(rng.integers(5, 150)):
            extent = size * log_uniform(rng, 0.01, 0.2)
            corners = rng.uniform(0, size, 2) + rng.normal(0, extent, (5, 2))
            hull = cv2.convexHull(corners.astype(np.int32))
            cv2.fillConvexPoly(canvas, hull, pick(rng, palette), cv2.LINE_AA)
            cv2.polylines(canvas, [hull], True, palette[0], 1, cv2.LINE_AA)
    for _ in range(rng.integers(8)):
        top, left = (rng.uniform(-0.3, 0.95, 2).clip(0) * size).astype(int)
        rows, columns = (int(size * log_uniform(rng, 0.08, 1.5)) for _ in range(2))
        panel = canvas[top : top + rows, left : left + columns]
        ramp = np.linspace(0, rng.random() < 0.15, len(panel))[:, None, None]
        panel[:] = (1 - ramp) * pick(rng, palette) + ramp * pick(rng, palette)
        if rng.random() < 0.5:
            write(rng, panel, pick(rng, [*palette, [255] * 3]))
    return canvas.astype(np.float32) / 255


def unevenly_lit(rng: Rng, image: np.ndarray) -> np.ndarray:
    lighting = 1 + rng.uniform(0, 0.07) * smooth_noise(rng, len(image), int(rng.integers(2, 6)))
    return np.clip(image * lighting[..., None], 0, 1)


def material(rng: Rng, size: int, textures: list[Example]) -> np.ndarray:
    """A real texture, at times recoloured to anything from black cloth to white plaster."""
    image = synthetic.crop(rng, [pick(rng, textures).image], size, 0.5, upright=0)[0]
    if rng.random() < 0.5:
        return image
    relative = cv2.pow((image + 0.05) / (image.mean(axis=(0, 1)) + 0.05), rng.uniform(0.1, 1))
    colour = log_uniform(rng, 0.1, 0.9) * np.exp(rng.normal(0, pick(rng, (0.03, 0.2)), 3))
    return np.clip(relative * colour.astype(np.float32), 0, 1)


def grainy(rng: Rng, size: int) -> np.ndarray:
    """One or two plain, muted materials under a fine or a coarse grain."""

    def colour() -> np.ndarray:
        tint = rng.normal(0, pick(rng, (0.03, 0.2)), 3) + rng.uniform(0, 0.1) * np.array([1, 0, -1])
        return (rng.uniform(0.35, 0.85) * np.exp(tint)).astype(np.float32)

    second = synthetic.skyline(rng, size) * (rng.random() < 0.3)
    grain = smooth_noise(rng, size, int(size / log_uniform(rng, 1, 5)))[..., None]
    image = cover(colour(), colour(), second) * (1 + log_uniform(rng, 0.008, 0.1) * grain)
    return image.clip(0, 1).astype(np.float32)


def cover(image: np.ndarray, paint: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return image + (paint - image) * shape[..., None]


def patchwork(
    rng: Rng, size: int, textures: list[Example], shape: Callable[[Rng, int], np.ndarray]
) -> np.ndarray:
    """Materials side by side."""
    image = material(rng, size, textures)
    for _ in range(rng.integers(3)):
        image = cover(image, material(rng, size, textures), shape(rng, size))
    return unevenly_lit(rng, image)


def cut_out(rng: Rng, size: int, objects: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    """A real object, often darkened, and its shape, somewhere on an empty square."""
    example = pick(rng, objects)
    scale = size / max(example.labels.shape) * rng.uniform(0.4, 1.1)
    shift = rng.uniform(-0.15, 0.6, 2) * size
    placing = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    paint = cv2.warpAffine(example.image, placing, (size, size)).astype(np.float32) / 255
    shape = cv2.warpAffine((example.labels > 0).astype(np.float32), placing, (size, size))
    return paint * np.float32(pick(rng, (1, 1, 0.6, 0.35))), cv2.erode(shape, np.ones((2, 2)))
