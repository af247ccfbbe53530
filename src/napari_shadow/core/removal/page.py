"""The remover `page`: wherever bare paper shows, its colour is the light's.

Print is told from shade by its edges. Ink, fills and pictures end as sharply as the lens allows,
and shade has a penumbra. The detector says which sharp edges are a hard shadow's.
"""

import cv2
import numpy as np

from napari_shadow.core.detection import deep
from napari_shadow.core.model import DeepModel
from napari_shadow.core.photo import Photo, coverage, resize, shape_for_area, working_copy
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal import ink
from napari_shadow.core.removal.light_model import GAMMA, PEDESTAL
from napari_shadow.core.removal.lighting import Lighting, Removal, Repaint, plain_field
from napari_shadow.core.upsampling import GuidedField

WORKING_AREA = 450_000
BLACK_LEVEL = 0.004
WIDEST_STROKE = 0.016  # of the page's side; wider ink is treated as a fill
FAINTEST_EDGE = 0.045  # these three are in log colour
FAINTEST_INK = 0.05
EVEN = 0.012
SHARP_SHARE = 0.62  # of a step, which a printed edge takes within three pixels
LEAST_REGION = 0.002  # of the page
STEEP = 0.1  # within nine pixels
SOFT_REACH = 12  # steps of two pixels
PENUMBRA = 45  # working pixels across, as is the next
SIDE_REACH = 15
BUSY_SIDE, BUSY_SHARE = 31, 0.3  # a square with this share of outlines lies in a picture
STRONGEST_TINT, SHADE_TINT = 0.12, 0.35  # of paper; and more for each unit of attenuation
DEEPEST = 1.8
SHADE_SPREAD = 0.25
BRIGHT_QUANTILE = 0.85
MASK_REACH = 25  # working pixels across, for the penumbra around a given mask


def _disc(diameter: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def _square(side: int) -> np.ndarray:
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


def barriers(backdrop: np.ndarray, penumbra: np.ndarray) -> np.ndarray:
    """The outlines of fills and pictures. Softer edges count if they join sharp ones."""
    fine, wide = (cv2.morphologyEx(backdrop, cv2.MORPH_GRADIENT, _square(n)) for n in (3, 9))
    sharp = _exceeds(fine, np.maximum(SHARP_SHARE * wide, FAINTEST_EDGE))
    steep, printed = _exceeds(wide, STEEP) & ~penumbra, sharp & ~penumbra
    for _ in range(SOFT_REACH):
        printed |= cv2.dilate(printed, _square(5)) & steep
    is_busy = cv2.blur(printed.astype(np.float32), (BUSY_SIDE,) * 2) > BUSY_SHARE
    found = cv2.dilate(sharp | printed, _square(3)) | is_busy
    return cv2.morphologyEx(found, cv2.MORPH_CLOSE, _disc(5))


def find_paper(backdrop: np.ndarray, shade: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Where the page is neither filled nor pictured. `backdrop` is its log colour without text."""
    grey = cv2.transform(backdrop, np.full((1, 3), 1 / 3))
    brightest = grey[::4, ::4] >= np.quantile(grey[::4, ::4], BRIGHT_QUANTILE)
    against_paper = backdrop - np.median(backdrop[::4, ::4][brightest], axis=0)
    dimming = cv2.transform(against_paper, np.full((1, 3), 1 / 3))
    penumbra = cv2.morphologyEx(shade, cv2.MORPH_GRADIENT, _square(PENUMBRA)).view(bool)
    hue = np.abs(against_paper - dimming[..., None])
    is_coloured = _exceeds(
        hue, (STRONGEST_TINT - SHADE_TINT * dimming.clip(-1, 0) * (shade | penumbra))[..., None]
    )
    passable = valid & (dimming > -DEEPEST) & (1 - (barriers(backdrop, penumbra) | is_coloured))
    count, regions = cv2.connectedComponents(passable, connectivity=4)
    areas = np.bincount(regions.ravel(), minlength=count)

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(regions.ravel(), values.ravel(), count) / np.maximum(areas, 1)

    # What casts a shadow lies off the page, so a sharp patch that reaches no side is a grey fill.
    inner = cv2.erode(valid.view(np.uint8), _square(SIDE_REACH), borderValue=0)
    levels, is_shaded = means(dimming), (means(shade) > 0.5) & (means(1 - inner) > 0)
    claims = areas * np.exp(4 * levels) * (np.arange(count) > 0)
    is_paper = np.arange(count) == np.argmax(claims)
    # Behind a hard shadow's edge, the paper is what is large and brightest in the shade.
    shaded_level = levels[np.argmax(claims * is_shaded)]
    is_large = areas > LEAST_REGION * regions.size
    is_paper |= is_shaded & is_large & (levels > shaded_level - SHADE_SPREAD)
    is_paper[0] = False
    is_paper |= (
        means(_exceeds(np.abs(backdrop - filled(backdrop, is_paper[regions])), 2 * FAINTEST_INK))
        < 0.3
    )
    is_paper[0] = False
    # An edge belongs to the paper if it has paper on both sides.
    paper = cv2.morphologyEx(is_paper[regions].view(np.uint8), cv2.MORPH_CLOSE, _disc(11))
    printed = (~is_paper[regions] & (regions > 0)).view(np.uint8)
    paper = paper > cv2.dilate(printed, _square(7))
    # Text across a penumbra leaves steps in the backdrop, which are no print.
    fills = cv2.dilate((~is_paper & is_large)[regions].view(np.uint8) & (regions > 0), _square(7))
    darkest = cv2.erode(np.where(paper, dimming, 0), _square(2 * PENUMBRA))
    return (paper | (penumbra & (dimming > darkest) & ((fills | is_coloured) == 0))) & valid


def estimate(photo: Photo, mask: np.ndarray | None, model: DeepModel) -> Work[Removal]:
    """With a mask, only what lies in or beside it changes."""
    yield Progress("Finding the paper", 0)
    copy = working_copy(photo, shape_for_area(photo.shape, WORKING_AREA))
    logs = np.log(copy.rgb + np.float32(BLACK_LEVEL))
    stroke = 2 * round(WIDEST_STROKE * (logs.size / 3) ** 0.5 / 2) + 3
    backdrop = cv2.morphologyEx(cv2.medianBlur(logs, 3), cv2.MORPH_CLOSE, _square(stroke))
    found = yield from as_subtask(deep.analyse(photo, model), 0.1, 0.7)
    shade = resize(found.logits if found.removable is None else found.removable, copy.shape) > 0
    paper = find_paper(backdrop, shade.view(np.uint8), copy.valid)
    is_ink = cv2.blur((backdrop - logs).mean(axis=2), (2, 2)) > 2 * FAINTEST_INK
    bare = paper & ~cv2.dilate(is_ink.view(np.uint8), _square(3)).view(bool)
    if not bare.any():
        return Repaint.nothing(photo)
    light = np.maximum(filled(logs, bare), backdrop - 2 * FAINTEST_INK)  # nothing outshines paper
    paper_colour = np.maximum(np.exp(light) - np.float32(BLACK_LEVEL), 0)
    pedestal = ink.pedestal(copy.rgb, paper_colour, paper & is_ink)
    light = np.log(paper_colour + (pedestal + np.float32(BLACK_LEVEL)))
    samples = light[bare][:: 1 + np.count_nonzero(bare) // 20_000]
    levels = samples.sum(axis=1)
    shortfall = np.median(samples[levels >= np.quantile(levels, BRIGHT_QUANTILE)], axis=0) - light
    attenuation = GAMMA * (shortfall - shortfall.clip(-EVEN, EVEN))
    if mask is not None:
        near = cv2.dilate((coverage(mask, copy.shape) > 0).astype(np.float32), _disc(MASK_REACH))
        attenuation *= cv2.blur(near, (MASK_REACH // 3,) * 2)[..., None]
    is_uneven = cv2.dilate(attenuation.any(axis=2).view(np.uint8), _square(3)).astype(np.float32)
    field = plain_field(attenuation)
    field[PEDESTAL] = pedestal[:, None, None]
    return Lighting(photo, GuidedField(np.zeros_like(is_uneven), is_uneven), field)
