"""The Remove shadows widget's work, which runs off the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from napari_shadow import jobs
from napari_shadow.core.detection.result import Detection, leaves_shade, removable_part
from napari_shadow.core.masks import as_mask, as_matte, shadow_dabs
from napari_shadow.core.methods import REMOVERS
from napari_shadow.core.photo import Photo, spread, with_pixels
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal.lighting import Adjustment, Removal, full_matte, restore
from napari_shadow.io.models import ModelSource, resolve
from napari_shadow.plugin.frames import Stack
from napari_shadow.plugin.picks import Pick, shadow_at


@dataclass(frozen=True)
class Choice:
    """Which shadows to remove. With no `given` mask or matte, they are detected."""

    given: np.ndarray | None = None
    picks: tuple[Pick, ...] = ()
    only_picked: bool = False
    # With a zone, the mask counts only within it, and where the user has painted or dabbed.
    zone: np.ndarray | None = None
    painted: np.ndarray | None = None
    strokes: np.ndarray | None = None

    def of(self, mask: np.ndarray) -> np.ndarray:
        dabs = None if self.strokes is None else shadow_dabs(self.strokes)
        chosen = removable_part(mask, self.zone, dabs)
        chosen = chosen if self.painted is None else chosen | (mask & self.painted)
        chosen = np.zeros_like(mask) if self.only_picked else chosen
        for pick in self.picks:
            if pick.included is not None and mask[pick.place]:
                chosen = np.where(shadow_at(mask, pick.place), pick.included, chosen)
        return chosen


@dataclass(frozen=True)
class Relit:
    data: np.ndarray
    removal: Removal
    matte: np.ndarray
    shade: np.ndarray | None  # the whole mask; None if the remover needs none
    removed: np.ndarray | None  # the part of it that is relit
    has_shadow: bool
    leaves_shade: bool
    detected: Detection | None = None  # if there was no mask to begin with
    matte_is_given: bool = False
    nearest_shadow: np.ndarray | None = None  # each pixel's, by number; found when first needed
    pixels: np.ndarray | None = None


def estimate(
    source: Stack,
    make_photo: Callable[..., Photo],
    choice: Choice,
    method: str,
    model: ModelSource,
    device: str,
    adjustment: Adjustment,
) -> Work[Relit]:
    def run(photo: Photo) -> Work[Relit]:
        detected = shade = mask = soft = None
        chosen, is_partial = choice, False
        if REMOVERS[method].needs_mask or choice.given is not None:
            if choice.given is None:
                detected = yield from as_subtask(jobs.detect(photo, None, loaded), 0, 0.4)
                chosen = replace(choice, given=detected.mask, zone=detected.judgement.removal_zone)
            shade, soft = as_mask(chosen.given, photo.shape), as_matte(chosen.given, photo.shape)
            mask = chosen.of(shade)
            is_partial = not (choice.picks or choice.only_picked) and leaves_shade(shade, mask)
            if soft is not None and (choice.picks or choice.only_picked):
                soft = soft * spread(mask, shade)
        removal = yield from as_subtask(
            jobs.estimate_removal(photo, mask, method, loaded), 0.4, 0.8
        )
        yield Progress("Restoring the light", 0.8)
        matte = full_matte(removal) if soft is None else soft
        found = bool(matte.any()), is_partial, detected, soft is not None
        outcome = Relit(data, removal, matte, shade, mask, *found)
        return (yield from relight(outcome, photo, adjustment, choice.picks))

    yield Progress("Reading the photo", 0)
    loaded = resolve(model)
    valid = None if source.alpha is None else np.asarray(source.data[..., source.alpha]) > 0
    photo = make_photo(source.data, bands=source.bands, valid=valid)
    data = source.data if photo.all_bands is None else photo.all_bands
    return (yield from jobs.on_device(device, photo, run))


def relight(
    outcome: Relit, photo: Photo, adjustment: Adjustment, picks: tuple[Pick, ...]
) -> Work[Relit]:
    yield from ()  # too quick for a progress bar, which would flicker under the slider
    removal, shade, nearest = outcome.removal, outcome.shade, outcome.nearest_shadow
    removal = removal if photo is removal.photo else replace(removal, photo=photo)
    pixels = restore(removal, adjustment, outcome.matte)
    for pick in picks:
        if pick.adjustment and shade is not None and shade[pick.place]:
            if nearest is None:  # a shadow's soft edge reaches past its mask
                nearest = spread(cv2.connectedComponents(shade.view(np.uint8))[1], shade)
            matte = outcome.matte * (nearest == nearest[pick.place])
            np.copyto(pixels, restore(removal, pick.adjustment, matte), where=matte[..., None] > 0)
    pixels = with_pixels(outcome.data, photo, pixels)
    return replace(outcome, removal=removal, nearest_shadow=nearest, pixels=pixels)
