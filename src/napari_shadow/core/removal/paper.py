"""Telling a page's paper from its fills and pictures, under any light.

Print is told from shade by its edges. Ink, fills and pictures end as sharply as the lens allows,
and shade has a penumbra. The detector says which sharp edges are a hard shadow's.
"""

import cv2
import numpy as np

from napari_shadow.core.photo import resize

WIDEST_STROKE = 0.016  # of the page's side; wider ink is treated as a fill
FAINTEST_EDGE = 0.045  # these four are in log colour
FAINT_PRINT = 0.1
STRONGEST_TINT = 0.12  # of paper
SHADE_LEFT = 0.25  # on paper, once its shadow is roughly removed
SHARP_SHARE = 0.62  # of a step, which a printed edge takes within three pixels
LEAST_REGION = 0.002  # of the page
STEEP = 0.1  # within nine pixels
SOFT_REACH = 12  # steps of two pixels
PENUMBRA = 45  # working pixels across, as is the next
SIDE_REACH = 15
BUSY_SIDE, BUSY_SHARE = 31, 0.3  # a square with this share of outlines lies in a picture
DEEPEST = 1.8
BRIGHT_QUANTILE = 0.85


def disc(diameter: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """H x W x 3 `values`, smoothed, and carried from where they are `known` to everywhere else."""

    def pull_and_push(sums: np.ndarray) -> np.ndarray:
        weights = sums[..., 3:]
        if max(sums.shape[:2]) <= 2:
            return np.broadcast_to(sums.sum((0, 1))[:3] / (weights.sum() + 1e-12), (2, 2, 3)).copy()
        wider = resize(pull_and_push(cv2.pyrDown(sums)), (sums.shape[0], sums.shape[1]))
        trust = np.minimum(4 * weights, 1)
        return wider + trust * (sums[..., :3] / (weights + 1e-12) - wider)

    weights = known.astype(np.float32)
    sums = cv2.GaussianBlur(np.dstack([values * weights[..., None], weights]), (0, 0), 1)
    return resize(pull_and_push(sums), (known.shape[0], known.shape[1]))


def _exceeds(values: np.ndarray, limits: np.ndarray | float) -> np.ndarray:
    """Whether any channel does, as uint8."""
    over = values > limits
    return (over[..., 0] | over[..., 1] | over[..., 2]).view(np.uint8)


def barriers(backdrop: np.ndarray, relit: np.ndarray, penumbra: np.ndarray) -> np.ndarray:
    """The outlines of fills and pictures. Softer edges count if they join sharp ones."""
    (fine, wide), (relit_fine, relit_wide) = (
        [cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, square(side)) for side in (3, 9)]
        for logs in (backdrop, relit)
    )
    sharp = _exceeds(fine, np.maximum(SHARP_SHARE * wide, FAINTEST_EDGE))
    # A penumbra that crosses an outline makes it look soft, and would leave a gap in it.
    sharp |= _exceeds(np.minimum(fine, relit_fine), np.maximum(SHARP_SHARE * relit_wide, STEEP))
    steep, printed = _exceeds(wide, STEEP) & ~penumbra, sharp & ~penumbra
    for _ in range(SOFT_REACH):
        printed |= cv2.dilate(printed, square(5)) & steep
    is_busy = cv2.blur(printed.astype(np.float32), (BUSY_SIDE,) * 2) > BUSY_SHARE
    found = cv2.dilate(sharp | printed, square(3)) | is_busy
    return cv2.morphologyEx(found, cv2.MORPH_CLOSE, disc(5))


def without_text(logs: np.ndarray) -> np.ndarray:
    stroke = 2 * round(WIDEST_STROKE * (logs.size / 3) ** 0.5 / 2) + 3
    return cv2.morphologyEx(cv2.medianBlur(logs, 3), cv2.MORPH_CLOSE, square(stroke))


def _sides(valid: np.ndarray) -> np.ndarray:
    """What casts a shadow lies off the page, so a dark patch that reaches no side is print."""
    return cv2.erode(valid.view(np.uint8), square(SIDE_REACH), borderValue=0) == 0


def reaching_a_side(shade: np.ndarray, valid: np.ndarray) -> np.ndarray:
    count, parts = cv2.connectedComponents(shade.view(np.uint8))
    return shade & (np.bincount(parts[_sides(valid)], minlength=count) > 0)[parts]


def _against_paper(backdrop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How it differs from the brightest paper: in grey, and in each channel beyond that."""
    sample = backdrop[::4, ::4].reshape(-1, 3)
    levels = sample.sum(axis=1)
    logs = backdrop - np.median(sample[levels >= np.quantile(levels, BRIGHT_QUANTILE)], axis=0)
    dimming = cv2.transform(logs, np.full((1, 3), 1 / 3))
    return dimming, np.abs(logs - dimming[..., None])


def find_paper(
    backdrop: np.ndarray, relit: np.ndarray, shade: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    """Where the page is neither filled nor pictured.

    `backdrop` is its log colour without text, and `relit` the same with the `shade` roughly gone.
    """
    (dimming, hue), (relit_dimming, relit_hue) = map(_against_paper, (backdrop, relit))
    penumbra = cv2.morphologyEx(shade, cv2.MORPH_GRADIENT, square(PENUMBRA)).view(bool)
    is_coloured = _exceeds(np.minimum(hue, relit_hue), STRONGEST_TINT)
    passable = (
        valid & (dimming > -DEEPEST) & (1 - (barriers(backdrop, relit, penumbra) | is_coloured))
    )
    count, regions = cv2.connectedComponents(passable, connectivity=4)
    areas = np.bincount(regions.ravel(), minlength=count) * (np.arange(count) > 0)

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(regions.ravel(), values.ravel(), count) / np.maximum(areas, 1)

    is_paper = np.arange(count) == np.argmax(areas * np.exp(4 * means(dimming) * (areas > 0)))
    is_shaded = (means(shade) > 0.5) & (means(_sides(valid)) > 0)
    is_large = areas > LEAST_REGION * regions.size
    is_paper |= is_shaded & is_large & (means(relit_dimming) > -SHADE_LEFT)
    is_paper[0] = False
    is_paper |= means(_exceeds(np.abs(relit - filled(relit, is_paper[regions])), FAINT_PRINT)) < 0.3
    is_paper[0] = False
    # An edge belongs to the paper if it has paper on both sides.
    paper = cv2.morphologyEx(is_paper[regions].view(np.uint8), cv2.MORPH_CLOSE, disc(11))
    printed = (~is_paper[regions] & (regions > 0)).view(np.uint8)
    return (paper > cv2.dilate(printed, square(7))) & valid
