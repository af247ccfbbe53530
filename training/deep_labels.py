"""How far each set's labels can be believed.

Labels are H x W x 4: the shade, the trust in it, what to remove, and the trust in that.
"""

import cv2
import numpy as np

from training.corpus import Example
from training.labels import Point
from training.scenes.light import View

SHADE, SHADE_TRUST, REMOVABLE, REMOVABLE_TRUST = range(4)
CREVICE_WIDTH = 25
OBJECT_TRUST = 0.35  # objects do carry some shade, but most of their dark parts are just dark
SHADE_REACH, LIT_REACH = 0.07, 0.12  # of a photo's side, around a labelled point
BRIGHT_TRUST = 0.08  # that the brightest third of an aerial photo is lit


def stack(*planes: np.ndarray | float) -> np.ndarray:
    return cv2.merge([np.asarray(p, np.float32) for p in np.broadcast_arrays(*planes)])


def as_bytes(labels: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(labels, alpha=255)


def log_brightness(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.log(grey / (255 if image.dtype == np.uint8 else 1) + np.float32(0.04))


def crevices(image: np.ndarray) -> np.ndarray:
    """1 on thin, locally dark structures: the shade between stones and leaves that no one marks."""
    logs = cv2.blur(log_brightness(image), (2, 2))
    depth = cv2.morphologyEx(logs, cv2.MORPH_BLACKHAT, np.ones((CREVICE_WIDTH,) * 2, np.uint8))
    return np.clip((depth - 0.3) / 0.25, 0, 1)


def of_annotated(example: Example) -> np.ndarray:
    """People mark the main shadows, and skip the small ones."""
    mask = example.mask
    trust = np.where(mask, 1, 1 - 0.7 * crevices(example.image))
    return stack(mask, trust, mask, 1)


def of_free(free: np.ndarray) -> np.ndarray:
    """A pair's second shot lacks only the added shadow, so whatever is dark in it may be shade."""
    logs = cv2.blur(log_brightness(free), (5, 5))
    dark = np.clip((np.quantile(logs[::4, ::4], 0.7) - logs - 0.45) / 0.2, 0, 1)
    return stack(0, (1 - crevices(free)) * (1 - 0.85 * dark), 0, 1 - 0.7 * dark)


def of_pair(example: Example) -> np.ndarray:
    return np.where(example.mask[..., None], np.float32(1), of_free(example.free))


def of_scribbles(example: Example) -> np.ndarray:
    scribbles = cv2.dilate(example.labels, np.ones((9, 9), np.uint8))
    shadow, known = (scribbles > 64) & (scribbles < 192), scribbles > 64
    return stack(shadow, known, shadow, known)


def of_page(example: Example) -> np.ndarray:
    return stack(example.mask, 1, example.mask, 1)


def of_objects(example: Example) -> np.ndarray:
    inside = example.labels > 0
    return stack(0, OBJECT_TRUST * inside * (1 - 0.6 * crevices(example.image)), 0, inside)


def region_around(image: np.ndarray, point: Point) -> np.ndarray:
    """The nearby pixels that are joined to the point, and of much the same colour."""
    reach = round(len(image) * (SHADE_REACH if point.is_shade else LIT_REACH))
    place, canvas = (point.column, point.row), np.ones(np.add(image.shape[:2], 2), np.uint8)
    cv2.circle(canvas[1:-1, 1:-1], place, reach, 0, -1)
    flags = 4 | 2 << 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    # Shade may go on into what is darker, and light into what is brighter.
    below, above = (16, 8) if point.is_shade else (6, 14)
    cv2.floodFill(image, canvas, place, 0, (below,) * 3, (above,) * 3, flags)
    return canvas[1:-1, 1:-1] == 2


def of_points(example: Example, points: list[Point]) -> np.ndarray:
    image, logs = cv2.medianBlur(example.image, 3), log_brightness(example.image)
    shade, lit = np.zeros((2, *logs.shape), bool)
    for point in points:
        (shade if point.is_shade else lit)[region_around(image, point)] = True
    is_bright = logs > max(np.quantile(logs, 0.65), np.quantile(logs, 0.05) + 0.45)
    trust = np.maximum(shade ^ lit, BRIGHT_TRUST * (is_bright & ~shade))
    return stack(shade, trust, shade, trust)


def of_print(image: np.ndarray) -> np.ndarray:
    return stack(np.zeros(image.shape[:2]), 1, 0, 1)


def of_surface(image: np.ndarray) -> np.ndarray:
    """A rough surface holds tiny real shadows."""
    return stack(0, 1 - 0.8 * crevices(image), 0, 1)


def of_view(view: View, overhead: np.ndarray) -> np.ndarray:
    """`overhead` is the matte of a cloud, or of something out of sight."""
    shade = np.clip(2 * (1 - view.sunlit * view.visible * (1 - overhead)) - 0.5, 0, 1)
    surface = (view.ground + view.built) * view.sunlit
    removable = shade * np.maximum(surface, overhead)
    grazing = 4 * view.sunlit * (1 - view.sunlit) * view.visible
    on_object = shade * (1 - view.ground - view.built - view.foliage)  # people seldom mark this
    trust = (1 - 0.8 * grazing) * (1 - 0.7 * on_object)
    return stack(shade, trust, removable, 1 - 0.9 * view.foliage * shade)


def under_shadow(labels: np.ndarray, matte: np.ndarray) -> np.ndarray:
    return labels + (1 - labels) * np.clip(4 * matte - 1.5, 0, 1)[..., None]


def under_object(labels: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return labels + (np.array([0, 2 * OBJECT_TRUST, 0, 1], np.float32) - labels) * shape[..., None]
