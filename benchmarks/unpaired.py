"""Figures for photos that have no shadow-free twin, or no full mask."""

import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import napari_shadow as ns
from napari_shadow.core.colour import to_exact_lab
from napari_shadow.core.metrics import MaskErrors, mask_errors
from napari_shadow.io.photos import read_photo

SIDE = 480  # all distances below are in pixels of a photo with this mean side
INNER, OUTER, RIM = (4, 16), (-16, -4), (-2, 2)
NEIGHBOURHOOD = 12
CLEAR_OF_SHADOW = 8
VISIBLE = 10  # CIELAB units


def photos_in(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: read_photo(path).pixels for path in sorted(folder.iterdir())}


def _standard(values: np.ndarray) -> np.ndarray:
    factor = SIDE / (values.shape[0] * values.shape[1]) ** 0.5
    return cv2.resize(values.astype(np.float32), None, None, factor, factor, cv2.INTER_AREA)


def _lab(pixels: np.ndarray) -> np.ndarray:
    return to_exact_lab(_standard(np.atleast_3d(pixels) * np.ones(3) / 255))


def _depth(mask: np.ndarray) -> np.ndarray:
    shadow = (_standard(mask) > 0.5).view(np.uint8)
    return np.subtract(*(cv2.distanceTransform(x, cv2.DIST_L2, 5) for x in (shadow, 1 - shadow)))


def seam(result: np.ndarray, mask: np.ndarray) -> tuple[float, float] | None:
    """The median CIELAB step across the mask's outline, and how far the outline stands out."""
    lab, depth, colours = _lab(result), _depth(mask), []
    outline = np.abs(depth) <= 1
    for near, far in (INNER, OUTER, RIM):
        ring = ((near <= depth) & (depth <= far)).astype(np.float32)[..., None]
        sums = cv2.GaussianBlur(np.dstack([lab * ring, ring]), (0, 0), NEIGHBOURHOOD)
        colours.append(sums[..., :3] / (sums[..., 3:] + 1e-9))
        outline &= (sums[..., 3] > 0.1) | ((near, far) == RIM)
    if np.count_nonzero(outline) < 100:
        return None
    inner, outer, rim = (colour[outline] for colour in colours)
    step, halo = (np.linalg.norm(gap, axis=1) for gap in (inner - outer, rim - (inner + outer) / 2))
    return float(np.median(step)), float(np.median(halo))


def is_spoiled(photo: np.ndarray, result: np.ndarray, mask: np.ndarray | None) -> bool:
    """Whether over 1% of what lies clear of any shadow has visibly changed."""
    changed = np.linalg.norm(_lab(result) - _lab(photo), axis=2) > VISIBLE
    changed = changed if mask is None else changed[_depth(mask) < -CLEAR_OF_SHADOW]
    return np.count_nonzero(changed) > 0.01 * changed.size


def page_psnr(result: np.ndarray, truth: np.ndarray) -> float:
    """The two shots differ in exposure, so each channel is first brought to the truth's mean."""
    found, wanted = _standard(result / 255), _standard(truth / 255)
    found = np.minimum(found * (wanted.mean(axis=(0, 1)) / found.mean(axis=(0, 1))), 1)
    return float(-10 * np.log10(np.mean((found - wanted) ** 2)))


def point_errors(folder: Path) -> dict[str, MaskErrors]:
    """On the points of `points.csv`, for each source, which is the first word of a photo's name."""
    photos, points = photos_in(folder / "images"), defaultdict(list)
    for point in csv.DictReader((folder / "points.csv").read_text().splitlines()):
        points[point["photo"]].append(
            (int(point["row"]), int(point["column"]), point["label"] == "shadow")
        )
    errors: dict[str, MaskErrors] = defaultdict(MaskErrors)
    for name in points:
        rows, columns, truth = np.transpose(points[name])
        found = ns.detect(photos[name]).mask[rows, columns]
        errors[name.split("_")[0]] += mask_errors(found[None], truth[None] > 0)
    return errors
