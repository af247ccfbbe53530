"""The lazy result for a picture: detect, then remove, on any window of it."""

from dataclasses import dataclass
from functools import partial

from napari_shadow import jobs
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import MAX_PIXELS, Photo, Window
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal.lighting import restore
from napari_shadow.core.windows import split, whole_of
from napari_shadow.engine import statistics
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.findings import Findings, find
from napari_shadow.engine.marks import NO_MARKS, Marks
from napari_shadow.engine.pyramid import Pyramid
from napari_shadow.engine.stores import MemoryStore, Store
from napari_shadow.engine.views import DEFAULT_REDUCTION, fits_one_view
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source

WINDOW = 1536  # pixels a side that are rendered at once


@dataclass(frozen=True)
class Part(Findings):
    """One window of a result."""

    window: Window
    file: PhotoFile  # the source's own pixels, with every band
    photo: Photo
    relit: PhotoFile | None = None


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
        found = yield from find(photo, window, self.choices, self.marks, self.pyramid)
        relit = None
        if found.removal:
            yield Progress("Restoring the light", 0.8)
            pixels = restore(found.removal, self.choices.adjustment, found.given_matte)
            relit = file.relit(photo, pixels, self.source.bands)
        return Part(window, file, photo, relit, **vars(found))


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
