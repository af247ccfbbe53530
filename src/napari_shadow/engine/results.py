"""The lazy result for a picture: detect, then remove, on any window of it."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from napari_shadow import jobs
from napari_shadow.core.detection.result import Detection
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import MAX_PIXELS, Photo, Window
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal.lighting import Removal, full_matte, restore
from napari_shadow.core.windows import split, whole_of
from napari_shadow.engine import statistics
from napari_shadow.engine.choices import DEFAULT_REDUCTION, Choices
from napari_shadow.engine.marks import NO_MARKS, Marks, edited
from napari_shadow.engine.pyramid import Pyramid
from napari_shadow.engine.stores import MemoryStore, Store
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source

# What one view takes in, at the working size. It is as much as `deep`'s close look covers.
VIEW_PIXELS, VIEW_SIDE = 1776**2, 3000
VIEW_VALUES = 300_000_000  # of all its bands at full size, which are in memory together
WINDOW = 1536  # pixels a side that are rendered at once


@dataclass(frozen=True)
class Part:
    """One window of a result. Masks are False wherever `photo.valid` is."""

    window: Window
    file: PhotoFile  # the source's own pixels, with every band
    photo: Photo
    mask: np.ndarray | None  # None for a remover that needs none and was given none
    detection: Detection | None  # None unless the detector ran
    removed: np.ndarray | None = None  # the part of the mask that the remover was given
    relit: PhotoFile | None = None
    removal: Removal | None = field(default=None, repr=False)
    given_matte: np.ndarray | None = None

    def matte(self) -> np.ndarray:
        assert self.removal is not None
        return full_matte(self.removal) if self.given_matte is None else self.given_matte


@dataclass(frozen=True)
class Result:
    source: Source
    choices: Choices
    marks: Marks
    pyramid: Pyramid | None = None  # None if the picture is one view

    def windows(self) -> list[Window]:
        """They cover the picture once, row by row. A picture that is one view is one window."""
        return split(self.source.shape, WINDOW) if self.pyramid else [whole_of(self.source.shape)]

    def render(self, window: Window) -> Work[Part]:
        """With a pyramid any window will do, and a pixel comes out the same in all of them."""
        source, pyramid = self.source, self.pyramid
        assert pyramid or window == whole_of(source.shape)
        file = source.read(window)
        measured = pyramid.statistics.within(window, source.shape) if pyramid else None
        photo = file.photo(source.bands, measured)
        return jobs.on_device(self.choices.device, photo, partial(self._render, window, file))

    def _render(self, window: Window, file: PhotoFile, photo: Photo) -> Work[Part]:
        choices, marks = self.choices, self.marks
        mask = removed = found = None
        halfway = 0.4 if choices.remover else 1.0
        if marks.given:
            mask = removed = marks.given.read(window)
        elif choices.needs_mask:
            found = yield from as_subtask(self._detect(photo, window), 0, halfway)
            mask, removed = found.mask, found.removable if choices.remover else None
        mask, removed = (self._finished(x, photo, window) for x in (mask, removed))
        if found and mask is not None and marks.edits is not None:
            found = replace(
                found, mask=mask, probability=edited(found.probability, marks.edits[window])
            )
        part = Part(window, file, photo, mask, found)
        if not choices.remover:
            return part

        if self.pyramid:
            removal: Removal = self.pyramid.lighting(photo, window)
        else:
            removal = yield from as_subtask(choices.estimate_removal(photo, removed), halfway, 0.8)
        yield Progress("Restoring the light", 0.8)
        matte = marks.given.read_matte(window) if marks.given and marks.given.read_matte else None
        relit = file.relit(photo, restore(removal, choices.adjustment, matte), self.source.bands)
        return replace(part, removed=removed, relit=relit, removal=removal, given_matte=matte)

    def _detect(self, photo: Photo, window: Window) -> Work[Detection]:
        if self.pyramid:
            return self.pyramid.detection(photo, window)
        strokes = None if self.marks.strokes is None else self.marks.strokes[window]
        return (yield from self.choices.detect(photo, strokes))

    def _finished(self, mask: np.ndarray | None, photo: Photo, window: Window) -> np.ndarray | None:
        if mask is not None and self.marks.edits is not None:
            mask = edited(mask, self.marks.edits[window])
        return mask if mask is None or photo.valid is None else mask & photo.valid


def fits_one_view(shape: tuple[int, ...], reduction: int = DEFAULT_REDUCTION) -> bool:
    """It goes by a picture's size alone, so that storage changes no result. Bands come last."""
    height, width = shape[:2]
    return (
        height * width <= min(VIEW_PIXELS * reduction**2, MAX_PIXELS)
        and max(height, width) <= VIEW_SIDE * reduction
        and math.prod(shape) <= VIEW_VALUES
    )


def is_one_view(source: Source, choices: Choices) -> bool:
    (height, width), bands = source.shape, source.corner.pixels.size
    fits = fits_one_view((height, width, bands), choices.reduction or DEFAULT_REDUCTION)
    if fits or not choices.needs_one_view:
        return fits
    if height * width > MAX_PIXELS:
        raise ShadowError(
            f"These methods take a picture in one piece, of {MAX_PIXELS // 10**6} megapixels at "
            "most; use the remover illumination."
        )
    return True


def analyse(
    source: Source,
    choices: Choices,
    marks: Marks = NO_MARKS,
    store: Store | None = None,
    mapper: statistics.Mapper = map,
) -> Work[Result]:
    """Do all that the windows share, through `mapper`. They can then be rendered in any order."""
    choices.check()
    if is_one_view(source, choices):
        return Result(source, choices, marks)
    work = _with_pyramid(source, choices, marks, store or MemoryStore(), mapper)
    result = yield from as_subtask(work, 0, 0.1)
    assert result.pyramid
    stages, done = result.pyramid.stages(), 0
    total = sum(len(stage.views) for stage in stages)
    for stage in stages:
        for _ in mapper(stage.task, stage.views):
            done += 1
            yield Progress(stage.name, 0.1 + 0.9 * done / total)
    return result


def _with_pyramid(
    source: Source, choices: Choices, marks: Marks, store: Store, mapper: statistics.Mapper | None
) -> Work[Result]:
    measured, choices = yield from statistics.measure(source, choices, not marks.given, mapper)
    reduction = choices.reduction or DEFAULT_REDUCTION
    pyramid = Pyramid(source, measured, choices, marks, reduction, store, mapper is None)
    return Result(source, choices, marks, pyramid)


def preview(source: Source, choices: Choices, marks: Marks, store: Store) -> Work[Result]:
    """A result that works out only what each window needs, to show a large picture at once.

    It reads reduced copies the quick way, so it may differ a little from that of `analyse`.
    """
    choices.check()
    if choices.needs_one_view:
        raise ShadowError("These methods take a picture in one piece, so they have no preview.")
    return _with_pyramid(source, choices, marks, store, None)
