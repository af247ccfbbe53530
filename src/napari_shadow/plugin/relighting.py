"""The Remove shadows widget's work, which runs off the GUI thread."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shadow import jobs
from napari_shadow.core.detection.result import Detection, leaves_shade, removable_part
from napari_shadow.core.masks import as_mask, as_matte, picked, shadow_dabs
from napari_shadow.core.methods import REMOVERS
from napari_shadow.core.photo import Photo, as_photo, with_pixels
from napari_shadow.core.progress import Progress, Work, portion
from napari_shadow.core.removal.lighting import Adjustment, Removal, full_matte, restore
from napari_shadow.io.models import ModelSource, resolve
from napari_shadow.plugin.frames import Stack


@dataclass(frozen=True)
class Choice:
    """Which shadows to remove. With no `given` mask or matte, they are detected."""

    given: np.ndarray | None = None
    points: np.ndarray | None = None  # only the shadows under these
    # With a zone, the mask counts only within it, and where the user has painted or dabbed.
    zone: np.ndarray | None = None
    painted: np.ndarray | None = None
    strokes: np.ndarray | None = None

    def of(self, mask: np.ndarray) -> np.ndarray:
        if self.points is not None:
            return picked(mask, self.points)
        dabs = None if self.strokes is None else shadow_dabs(self.strokes)
        chosen = removable_part(mask, self.zone, dabs)
        return chosen if self.painted is None else chosen | (mask & self.painted)


@dataclass(frozen=True)
class Outcome:
    data: np.ndarray
    removal: Removal
    matte: np.ndarray
    has_shadow: bool
    detected: Detection | None = None  # if there was no mask to begin with
    matte_is_given: bool = False
    leaves_shade: bool = False
    pixels: np.ndarray | None = None


def estimate(
    source: Stack,
    choice: Choice,
    method: str,
    model: ModelSource,
    device: str,
    adjustment: Adjustment,
) -> Work[Outcome]:
    def run(photo: Photo) -> Work[Outcome]:
        detected = mask = soft = None
        chosen, is_partial = choice, False
        if REMOVERS[method].needs_mask or choice.given is not None:
            if choice.given is None:
                detected = yield from portion(jobs.detect(photo, None, loaded), 0, 0.4)
                chosen = replace(choice, given=detected.mask, zone=detected.judgement.removal_zone)
            shade, soft = as_mask(chosen.given, photo.shape), as_matte(chosen.given, photo.shape)
            mask = chosen.of(shade)
            is_partial = choice.points is None and leaves_shade(shade, mask)
            if soft is not None and choice.points is not None:
                soft = soft * picked(soft > 0, choice.points)
        removal = yield from portion(jobs.estimate_removal(photo, mask, method, loaded), 0.4, 0.8)
        yield Progress("Restoring the light", 0.8)
        matte = full_matte(removal) if soft is None else soft
        outcome = Outcome(
            data, removal, matte, bool(matte.any()), detected, soft is not None, is_partial
        )
        return (yield from relight(outcome, photo, adjustment))

    yield Progress("Reading the photo", 0)
    loaded = resolve(model)
    valid = None if source.alpha is None else np.asarray(source.data[..., source.alpha]) > 0
    photo = as_photo(source.data, bands=source.bands, valid=valid)
    data = source.data if photo.all_bands is None else photo.all_bands
    return (yield from jobs.on_device(device, photo, run))


def relight(outcome: Outcome, photo: Photo, adjustment: Adjustment) -> Work[Outcome]:
    yield from ()  # too quick for a progress bar, which would flicker under the slider
    removal = outcome.removal
    removal = removal if photo is removal.photo else replace(removal, photo=photo)
    pixels = with_pixels(outcome.data, photo, restore(removal, adjustment, outcome.matte))
    return replace(outcome, removal=removal, pixels=pixels)
