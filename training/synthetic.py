"""Random crops, exposures, surfaces and shadows. Images are float32 sRGB in 0..1."""

import string

import cv2
import numpy as np

GAMMA = 2.2
Rng = np.random.Generator


def pick(rng: Rng, items: list):
    return items[rng.integers(len(items))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def crop(rng: Rng, arrays: list[np.ndarray], size: int, least: float = 0.6) -> list[np.ndarray]:
    """The same random window of each array, flipped or turned, resized to a square."""
    height, width = arrays[0].shape[:2]
    side = np.sqrt(height * width) * rng.uniform(least, 1.1)
    aspect = log_uniform(rng, 0.85, 1.18)
    rows, columns = min(height, int(side * aspect)), min(width, int(side / aspect))
    top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
    turns = rng.integers(4) if rng.random() < 0.2 else 0
    mirror = rng.random() < 0.5
    results = []
    for array in arrays:
        window = array[top : top + rows, left : left + columns]
        window = window.astype(np.uint8) * 255 if window.dtype == bool else window
        shrink = cv2.INTER_AREA if min(rows, columns) > 1.3 * size else cv2.INTER_LINEAR
        window = np.rot90(cv2.resize(window, (size, size), interpolation=shrink), turns)
        window = np.ascontiguousarray(window[:, ::-1] if mirror else window)
        results.append(window.astype(np.float32) * np.float32(1 / 255))
    return results


def develop(rng: Rng, images: list[np.ndarray], grey_chance: float = 0.04) -> list[np.ndarray]:
    """The same random exposure, white balance, saturation and tone curve on each image."""
    gain = np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.06, 3))
    saturation = 0.0 if rng.random() < grey_chance else log_uniform(rng, 0.7, 1.35)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3)
    matrix = (mixing @ np.diag(gain)).astype(np.float32)
    power = log_uniform(rng, 0.75, 1.3)
    return [cv2.pow(np.clip(cv2.transform(image, matrix), 1e-4, 1), power) for image in images]


def tint_shadows(rng: Rng, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Bluer shade, as under a clear sky or from a camera that boosts colour."""
    tint = (rng.uniform(0, 0.22) * np.array([-0.8, -0.3, 1])).astype(np.float32)
    return np.clip(image * np.exp(cv2.GaussianBlur(mask, (0, 0), 1)[..., None] * tint), 0, 1)


def smooth_noise(rng: Rng, size: int, cells: int) -> np.ndarray:
    grid = rng.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC)


def polygon(rng: Rng, size: int) -> np.ndarray:
    canvas = np.zeros((size, size), np.uint8)
    corners = rng.uniform(0, size, 2) + rng.normal(0, size * rng.uniform(0.1, 0.45), (6, 2))
    cv2.fillConvexPoly(canvas, cv2.convexHull(corners.astype(np.int32)), 255, cv2.LINE_AA)
    return canvas.astype(np.float32) / 255


def outline(rng: Rng, size: int, masks: list[np.ndarray]) -> np.ndarray:
    """The hard shape of a shadow or an object: a real mask, a polygon, foliage or wires."""
    kind = rng.random()
    if kind < 0.55:
        return crop(rng, [pick(rng, masks)], size)[0]
    if kind < 0.8:
        return polygon(rng, size)
    canvas = np.zeros((size, size), np.uint8)
    if kind < 0.88:
        foliage = smooth_noise(rng, size, 4) + 0.6 * smooth_noise(rng, size, rng.integers(12, 40))
        canvas[foliage > rng.uniform(0.2, 1)] = 255
    else:
        for _ in range(rng.integers(1, 7)):
            steps = rng.normal(0, size / 9, 2) + rng.normal(0, size / 30, (8, 2))
            path = rng.uniform(0, size, 2) + np.cumsum(steps, axis=0)
            thickness = max(2, int(size * log_uniform(rng, 0.006, 0.06)))
            cv2.polylines(canvas, [path.astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
    return canvas.astype(np.float32) / 255


def ellipse(rng: Rng, size: int) -> np.ndarray:
    canvas = np.zeros((size, size), np.uint8)
    box = (
        rng.uniform(0, size, 2).tolist(),
        rng.uniform(0.15 * size, size, 2).tolist(),
        rng.uniform(0, 180),
    )
    return cv2.ellipse(canvas, box, 255, -1, cv2.LINE_AA).astype(np.float32) / 255


def dapple(rng: Rng, size: int) -> np.ndarray:
    """A tree's shadow: dense in the middle and lacy at the rim."""
    density = smooth_noise(rng, size, rng.integers(3, 9)) - rng.uniform(0, 1.1)
    for cells in (rng.integers(12, 30), rng.integers(40, 110)):
        density += rng.uniform(0.15, 0.45) * smooth_noise(rng, size, cells)
    return cv2.GaussianBlur((density > 0).astype(np.float32), (0, 0), rng.uniform(0.4, 1.3))


def cast(rng: Rng, size: int, masks: list[np.ndarray], varied: bool) -> np.ndarray:
    """A shadow's matte. With no sharp ones, a network learns that only objects have sharp edges."""
    kind = rng.random() if varied else 1
    if kind < 0.3:
        return dapple(rng, size)
    shape = ellipse(rng, size) if kind < 0.4 else outline(rng, size, masks)
    return shape if varied and rng.random() < 0.35 else penumbra(rng, shape)


def penumbra(rng: Rng, shape: np.ndarray) -> np.ndarray:
    """Blur a shape by an amount that varies over the photo, as the caster's distance does."""
    size = len(shape)
    sigma = size * log_uniform(rng, 0.0015, 0.016)
    near = cv2.GaussianBlur(shape, (0, 0), sigma)
    far = cv2.GaussianBlur(near, (0, 0), sigma * rng.uniform(0.3, 2))
    return near + (far - near) * np.clip(0.5 + 0.5 * smooth_noise(rng, size, 2), 0, 1)


def shade(rng: Rng, image: np.ndarray, matte: np.ndarray, varied: bool) -> np.ndarray:
    """Block the direct light under `matte`, leaving skylight or a room's bounced light."""
    depth = log_uniform(rng, 0.55, 2.7)
    blueness = (
        rng.uniform(0, 0.4 if varied else 0.2) if rng.random() < 0.6 else rng.normal(-0.04, 0.07)
    )
    colour = depth * (1 + blueness * np.array([0.8, 0, -1.2]) + rng.normal(0, 0.02, 3))
    unevenness = 1 + rng.uniform(0, 0.15) * smooth_noise(rng, len(image), 3)
    ambient = np.exp(-unevenness[..., None] * colour.astype(np.float32))
    light = 1 - matte[..., None] * (1 - ambient)
    # Cameras add contrast with an S-curve, so a shadow is not one gain on the stored values.
    toe = np.float32(rng.uniform(-0.015, 0.06))
    return np.clip((image + toe) * cv2.pow(light, 1 / GAMMA) - toe, 0, 1)


def plain_surface(rng: Rng, size: int) -> np.ndarray:
    """A wall, a table or a page of text, unevenly lit."""
    is_page = rng.random() < 0.5
    colour = rng.uniform(0.6, 0.95) + rng.normal(0, 0.03 if is_page else 0.14, 3)
    canvas = np.full((size, size, 3), np.clip(colour, 0.1, 1) * 255, np.uint8)
    if is_page:
        pitch = max(6, int(size * log_uniform(rng, 0.025, 0.12)))
        ink = rng.uniform(10, 70) + rng.uniform(0, 30, 3)
        for baseline in range(rng.integers(pitch, size // 3), size, pitch):
            text = "".join(rng.choice(list(string.ascii_letters + " " * 10), rng.integers(90)))
            origin, weight = (size // 12, baseline), 1 + pitch // 22
            cv2.putText(canvas, text, origin, 0, pitch / 42, ink.tolist(), weight, cv2.LINE_AA)
    lighting = 1 + rng.uniform(0, 0.07) * smooth_noise(rng, size, 2)
    lighting += rng.uniform(0, 0.025) * smooth_noise(rng, size, size // 2)
    return np.clip(canvas.astype(np.float32) * (lighting[..., None] / 255), 0, 1)


def paste_object(rng: Rng, image: np.ndarray, texture: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Cover `shape` with another material, often a dark one, which is not a shadow."""
    tint = log_uniform(rng, 0.2, 1.1) * np.exp(rng.normal(0, 0.22, 3))
    material = np.clip(texture * tint.astype(np.float32), 0, 1)
    return image + (material - image) * shape[..., None]


def compress(rng: Rng, image: np.ndarray) -> np.ndarray:
    """Add sensor noise and JPEG blocks, so that a rendered shadow is no cleaner than a real one."""
    noise = rng.standard_normal(image.shape[:2], np.float32)[..., None] * rng.uniform(0, 2)
    pixels = np.clip(image * 255 + noise + 0.5, 0, 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 99))])
    return cv2.imdecode(data, cv2.IMREAD_COLOR).astype(np.float32) / 255
