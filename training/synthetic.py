"""Random crops, and flat shadows to cast on real surfaces. Images are float32 sRGB in 0..1."""

import cv2
import numpy as np

from training.camera import GAMMA
from training.chance import Rng, log_uniform, pick, smooth_noise


def crop(
    rng: Rng,
    arrays: list[np.ndarray],
    size: int,
    least: float = 0.6,
    *,
    most: float = 1.1,
    upright: float = 0.85,
    nearest: tuple[int, ...] = (),
) -> list[np.ndarray]:
    """The same random window of each uint8 array, flipped or turned, as a square in 0..1.

    Its side is `least` to `most` of the arrays'. The arrays numbered in `nearest` stay integers.
    """
    height, width = arrays[0].shape[:2]
    side = np.sqrt(height * width) * rng.uniform(least, most)
    aspect = log_uniform(rng, 0.85, 1.18)
    rows, columns = min(height, int(side * aspect)), min(width, int(side / aspect))
    top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
    turns = 0 if rng.random() < upright else rng.integers(4)
    mirror = rng.random() < 0.5
    smooth = cv2.INTER_AREA if min(rows, columns) > 1.3 * size else cv2.INTER_LINEAR
    results = []
    for index, array in enumerate(arrays):
        window = array[top : top + rows, left : left + columns]
        method = cv2.INTER_NEAREST if index in nearest else smooth
        window = cv2.resize(window, (size, size), interpolation=method)
        window = cv2.rotate(window, turns - 1) if turns else window
        window = cv2.flip(window, 1) if mirror else window
        results.append(window if index in nearest else window.astype(np.float32) / np.float32(255))
    return results


def tint_shadows(rng: Rng, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Bluer shade, as under a clear sky or from a camera that boosts colour."""
    tint = (rng.uniform(0, 0.22) * np.array([-0.8, -0.3, 1])).astype(np.float32)
    return np.clip(image * np.exp(cv2.GaussianBlur(mask, (0, 0), 1)[..., None] * tint), 0, 1)


def deepened(image: np.ndarray, free: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The same shadow, with each channel's depth grown by that share of itself."""
    ratio = cv2.GaussianBlur(np.log((image + 0.02) / (free + 0.02)), (0, 0), 0.7)
    return np.clip(image * np.exp(ratio * change.astype(np.float32)), 0, 1)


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


def disc(rng: Rng, size: int) -> np.ndarray:
    centre, radius = rng.integers(size, size=2).tolist(), int(size * log_uniform(rng, 0.04, 0.35))
    canvas = cv2.circle(np.zeros((size, size), np.uint8), centre, radius, 255, -1, cv2.LINE_AA)
    return canvas.astype(np.float32) / 255


def block(rng: Rng, size: int) -> np.ndarray:
    """A shape that a slab or a rug might have. In a tree's shape, it would pass for a shadow."""
    return (ellipse if rng.random() < 0.2 else polygon)(rng, size)


def dapple(rng: Rng, size: int, fineness: float = 1) -> np.ndarray:
    """A tree's shadow: dense in the middle and lacy at the rim."""
    density = smooth_noise(rng, size, rng.integers(3, 9)) - rng.uniform(0, 1.1)
    for cells in (rng.integers(12, 30), rng.integers(40, 110)):
        density += (
            rng.uniform(0.15, 0.45) * fineness**0.5 * smooth_noise(rng, size, int(cells * fineness))
        )
    return cv2.GaussianBlur((density > 0).astype(np.float32), (0, 0), rng.uniform(0.4, 1.3))


def sun_flecks(rng: Rng, size: int) -> np.ndarray:
    """The share of the sun that passes a canopy. Each gap throws a disc, foreshortened at times."""
    rows = round(size * pick(rng, (1, 1, 2, 3.5)))
    density = cv2.resize(smooth_noise(rng, size, int(rng.integers(3, 14))), (size, rows))
    fine = cv2.GaussianBlur(
        rng.standard_normal((rows, size), np.float32), (0, 0), rng.uniform(1, 4)
    )
    gaps = density + rng.uniform(0.6, 1.6) * fine / fine.std() > rng.uniform(0, 1.8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.integers(1, 7)) + 1,) * 2)
    light = cv2.filter2D(gaps.astype(np.float32), -1, disc / disc.sum()).clip(0, 1)
    return cv2.resize(light, (size, size), interpolation=cv2.INTER_AREA)


def cast(rng: Rng, size: int, masks: list[np.ndarray]) -> np.ndarray:
    """A shadow's matte. With no sharp ones, a network learns that only objects have sharp edges."""
    kind = rng.random()
    if kind < 0.3:
        return dapple(rng, size)
    shape = ellipse(rng, size) if kind < 0.4 else outline(rng, size, masks)
    return shape if rng.random() < 0.35 else penumbra(rng, shape)


def skyline(rng: Rng, size: int) -> np.ndarray:
    """The matte of a wall or a row of buildings: straight-edged, and often most of the picture."""
    heading = rng.normal(0, 0.15) + np.pi / 2 * rng.integers(4)
    heading += rng.uniform(0, np.pi) * (rng.random() < 0.5)
    corners = int(pick(rng, (0, 0, 1, 2, 5)))
    along = np.r_[-1, np.sort(rng.uniform(-0.6, 0.6, corners)).repeat(2), 1]
    across = rng.uniform(-0.3, 0.33) + rng.normal(0, 0.08, corners + 1).repeat(2)
    along += rng.normal(0, 0.6) * (across - across.mean())
    far = across.min() - (rng.uniform(0.15, 0.6) if rng.random() < 0.25 else 2)
    points = (np.r_[along, 1, -1] + 1j * np.r_[across, far, far]) * np.exp(1j * heading)
    points = (np.c_[points.real, points.imag] + 0.5) * size
    canvas = np.zeros((size, size), np.uint8)
    cv2.fillPoly(canvas, [points.astype(np.int32)], 255, cv2.LINE_AA)
    shape = canvas.astype(np.float32) / 255
    return shape if rng.random() < 0.25 else penumbra(rng, shape)


def twigs(rng: Rng, size: int) -> np.ndarray:
    """The matte of wires, poles and bare branches, down to less than a pixel wide."""
    canvas = np.zeros((3 * size, 3 * size), np.uint8)
    bend, heading = pick(rng, (0, 0.03, 0.12)) * size, rng.normal(0, size / 3, 2)
    for _ in range(rng.integers(2, 14)):
        steps = heading + rng.normal(0, size / 8, 2) + rng.normal(0, bend, (8, 2))
        path = rng.uniform(0, 3 * size, 2) + np.cumsum(steps, axis=0) - 4 * heading
        thickness = round(log_uniform(rng, 3, 16))
        cv2.polylines(canvas, [path.astype(np.int32)], False, 255, thickness)
    small = cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(small / 255, (0, 0), rng.uniform(0.3, 0.8))


def penumbra(rng: Rng, shape: np.ndarray) -> np.ndarray:
    """Blur a shape by an amount that varies over the photo, as the caster's distance does."""
    size = len(shape)
    sigma = size * log_uniform(rng, 0.0015, 0.03)
    near = cv2.GaussianBlur(shape, (0, 0), sigma)
    far = cv2.GaussianBlur(near, (0, 0), sigma * rng.uniform(0.3, 2))
    return near + (far - near) * np.clip(0.5 + 0.5 * smooth_noise(rng, size, 2), 0, 1)


def shade(rng: Rng, image: np.ndarray, matte: np.ndarray, deepest: float = 2.8) -> np.ndarray:
    """Block the direct light under `matte`, leaving skylight or a room's bounced light."""
    depth = log_uniform(rng, 0.45, deepest)
    blueness = rng.uniform(0, 0.4) if rng.random() < 0.6 else rng.normal(-0.04, 0.07)
    colour = depth * (1 + blueness * np.array([0.8, 0, -1.2]) + rng.normal(0, 0.02, 3))
    unevenness = 1 + rng.uniform(0, 0.15) * smooth_noise(rng, len(image), 3)
    ambient = np.exp(-unevenness[..., None] * colour.astype(np.float32))
    light = 1 - matte[..., None] * (1 - ambient)
    # Cameras add contrast with an S-curve, so a shadow is not one gain on the stored values.
    toe = np.float32(rng.uniform(-0.015, 0.06))
    return np.clip((image + toe) * cv2.pow(light, 1 / GAMMA) - toe, 0, 1)
