"""The remover `page`: wherever bare paper shows, its colour is the light's.

Where none shows, the light of the paper around is carried in, along the shadow that `illumination`
sees there.
"""

import cv2
import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.detection import deep
from napari_shadow.core.model import DeepModel, IlluminationModel
from napari_shadow.core.photo import Photo, coverage, resize, shape_for_area, working_copy
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal import illumination, ink, light_model
from napari_shadow.core.removal.light_model import ATTENUATION, GAMMA, PEDESTAL
from napari_shadow.core.removal.lighting import Lighting, Removal, Repaint, full_matte, plain_field
from napari_shadow.core.removal.paper import (
    BRIGHT_QUANTILE,
    FAINT_PRINT,
    disc,
    filled,
    find_paper,
    reaching_a_side,
    square,
    without_text,
)
from napari_shadow.core.tiling import enlarge
from napari_shadow.core.upsampling import GuidedField
from napari_shadow.core.windows import whole_of

WORKING_AREA = 450_000
BLACK_LEVEL = np.float32(0.004)
EVEN = 0.012  # in log colour
MASK_REACH = 25  # working pixels across, for the penumbra around a given mask


def _logs(rgb: np.ndarray) -> np.ndarray:
    return backend.log(np.maximum(rgb, 0) + BLACK_LEVEL)


def _colours(logs: np.ndarray) -> np.ndarray:
    return np.maximum(backend.exp(logs) - BLACK_LEVEL, 0)


def _rough_relighting(
    small: Photo, shade: np.ndarray, model: IlluminationModel
) -> Work[tuple[np.ndarray | float, np.ndarray | float]]:
    """The gain and then the offset that take the `shade` off."""
    removal = (yield from illumination.estimate(small, shade, model)) if shade.any() else None
    if not isinstance(removal, Lighting):
        return 1.0, 0.0
    field = enlarge(removal.field, small.shape, whole_of(small.shape))
    gain = backend.exp(light_model.log_gain(backend, full_matte(removal), field[ATTENUATION]))
    return backend.from_planes(gain), backend.from_planes((gain - 1) * field[PEDESTAL])


def estimate(
    photo: Photo, mask: np.ndarray | None, detector: DeepModel, remover: IlluminationModel
) -> Work[Removal]:
    """With a mask, only what lies in or beside it changes."""
    copy = working_copy(photo, shape_for_area(photo.shape, WORKING_AREA))
    found = yield from as_subtask(deep.analyse(photo, detector), 0, 0.4)
    shade = resize(found.logits if found.removable is None else found.removable, copy.shape) > 0
    small = Photo(copy.rgb, None if copy.valid.all() else copy.valid, device=photo.device)
    cast = reaching_a_side(shade, copy.valid)
    gain, offset = yield from as_subtask(_rough_relighting(small, cast, remover), 0.4, 0.7)
    yield Progress("Finding the paper", 0.7)
    logs, relit = _logs(copy.rgb), _logs(copy.rgb * gain + offset)
    backdrop = without_text(logs)
    paper = find_paper(backdrop, without_text(relit), shade.view(np.uint8), copy.valid)
    is_ink = cv2.blur((backdrop - logs).mean(axis=2), (2, 2)) > FAINT_PRINT
    bare = paper & ~cv2.dilate(is_ink.view(np.uint8), square(3)).view(bool)
    if not bare.any():
        return Repaint.nothing(photo)
    light = _logs((_colours(filled(relit, bare)) - offset) / gain)
    paper_colour = _colours(np.maximum(light, backdrop - FAINT_PRINT))  # nothing outshines paper
    pedestal = ink.pedestal(copy.rgb, paper_colour, paper & is_ink)
    light = _logs(paper_colour + pedestal)
    samples = light[bare][:: 1 + np.count_nonzero(bare) // 20_000]
    levels = samples.sum(axis=1)
    shortfall = np.median(samples[levels >= np.quantile(levels, BRIGHT_QUANTILE)], axis=0) - light
    attenuation = GAMMA * (shortfall - shortfall.clip(-EVEN, EVEN))
    if mask is not None:
        near = cv2.dilate((coverage(mask, copy.shape) > 0).astype(np.float32), disc(MASK_REACH))
        attenuation *= cv2.blur(near, (MASK_REACH // 3,) * 2)[..., None]
    is_uneven = cv2.dilate(attenuation.any(axis=2).view(np.uint8), square(3)).astype(np.float32)
    field = plain_field(attenuation)
    field[PEDESTAL] = pedestal[:, None, None]
    return Lighting(photo, GuidedField(np.zeros_like(is_uneven), is_uneven), field)
