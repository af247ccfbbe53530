"""The mask and the relit picture for the part of a large picture that is on screen.

A glance at that part, as one view, comes first. The pyramid's own result then takes its place. It
is worked out on a copy as small as the screen shows it, so zoomed in it is what an export gives.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.detection.result import Analysis, Detection, conclude
from napari_shadow.core.painted import Painted
from napari_shadow.core.photo import Photo, Window, resized_mask, shape_for_area, working_copy
from napari_shadow.core.progress import finish
from napari_shadow.core.removal.lighting import Lighting, restore
from napari_shadow.core.windows import reduced, shared, size_of, whole_of
from napari_shadow.engine import pyramid
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import NO_MARKS, Marks, edited
from napari_shadow.engine.results import Result, preview
from napari_shadow.engine.stores import Arrays, MemoryStore
from napari_shadow.io.files import stamp
from napari_shadow.io.sources import Source

KEPT_BYTES = 320_000_000
MARGIN = 0.1  # of the screen on each side, so that a short pan needs no new frame
LEAST_SIDE = 1024  # so that a glance sees some light around a shadow that fills the screen
MOST_PIXELS = 2_500_000  # of the screen; a larger one gets a coarser frame


@dataclass(frozen=True)
class Frame:
    """A window of the picture reduced `step` times."""

    window: Window
    step: int

    @classmethod
    def around(cls, area: Window, coarseness: float, shape: tuple[int, int]) -> Frame:
        """For a screen that shows `area`, with `coarseness` pixels along each of its own."""
        coarseness = max(1, coarseness, (float(np.prod(size_of(area))) / MOST_PIXELS) ** 0.5)
        step = 2 ** round(np.log2(min(coarseness, max(shape) / LEAST_SIDE)).clip(0))
        sides = []
        for seen, whole in zip(reduced(area, step), reduced(whole_of(shape), step), strict=True):
            length = max(round((seen.stop - seen.start) * (1 + 2 * MARGIN)), LEAST_SIDE)
            start = max(0, min((seen.start + seen.stop - length) // 2, whole.stop - length))
            sides.append(slice(start, min(start + length, whole.stop)))
        return cls((sides[0], sides[1]), step)

    def covers(self, area: Window) -> bool:
        wanted = reduced(area, self.step)
        return shared(wanted, self.window) == wanted


@dataclass(frozen=True)
class Sheet:
    """A frame's finished mask, or its relit colours."""

    frame: Frame
    photo: Photo
    values: np.ndarray
    is_relit: bool
    status: str


class _NotWantedError(Exception):
    pass


@dataclass(frozen=True)
class _LevelStore:
    """One level's share of a store. It asks before each view that it does not hold."""

    store: MemoryStore
    step: int
    may_compute: Callable[[], bool]

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        def if_wanted() -> Arrays:
            if not self.may_compute():
                raise _NotWantedError
            return compute()

        return self.store.fetch(f"{self.step}/{key}", if_wanted)


class _Glance:
    """One frame as a single view. Its costly stages are kept while strokes and sliders change."""

    def __init__(self, level: Result, frame: Frame) -> None:
        assert level.pyramid
        source, self.frame = level.source, frame
        measured = level.pyramid.statistics.within(frame.window, source.shape)
        self.photo = source.read(frame.window).photo(source.bands, measured)
        copy = working_copy(self.photo, shape_for_area(self.photo.shape, pyramid.VIEW**2))
        self._small = Photo(copy.rgb, copy.valid)
        self._analysis: Analysis | None = None
        self._found: tuple[Any, Detection] | None = None
        self._light: tuple[bytes, Any] | None = None

    def sheet(self, level: Result) -> Sheet:
        choices, photo = level.choices, self.photo
        strokes, edits = (Painted.of(x) for x in (level.marks.strokes, level.marks.edits))
        found = self._detection(choices, strokes)
        mask = edited(
            found.removable if choices.remover else found.mask, edits[self.frame.window]
        ) & (True if photo.valid is None else photo.valid)
        values = self._relit(choices, mask) if choices.remover else mask
        return Sheet(self.frame, photo, values, bool(choices.remover), found.status)

    def _detection(self, choices: Choices, strokes: Painted) -> Detection:
        if not np.any(self._small.valid):
            nothing = np.zeros(self.photo.shape, np.float32)
            return Detection(nothing > 0, nothing, 0.5)
        self._analysis = self._analysis or choices.run(self._small, choices.analyse)
        if not self._found or self._found[0] != (strokes, choices.sensitivity):
            marks = strokes[self.frame.window]
            found = conclude(self.photo, self._analysis, marks, choices.sensitivity)
            self._found = (strokes, choices.sensitivity), found
        return self._found[1]

    def _relit(self, choices: Choices, mask: np.ndarray) -> np.ndarray:
        small = resized_mask(mask, self._small.shape)
        if not self._light or self._light[0] != small.tobytes():
            removal = choices.run(self._small, partial(choices.estimate_removal, mask=small))
            self._light = small.tobytes(), removal
        if not isinstance(light := self._light[1], Lighting):
            return self.photo.pixels
        lighting = replace(light, photo=replace(self.photo, all_bands=None))
        return restore(lighting, choices.adjustment)


def _version(model: object) -> object:
    """Training again gives another model under the same name."""
    return (model, stamp(Path(model))) if isinstance(model, str) else id(model)


class Previewer:
    """For one picture, on one thread at a time."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._whole: Result | None = None
        self._detector: object = None
        self._remover: object = None
        self._forget()

    def _forget(self) -> None:
        self._store = MemoryStore(KEPT_BYTES)
        self._glance: _Glance | None = None
        self._settled: Frame | None = None  # whose mask on screen is the pyramid's

    def sheets(
        self, frame: Frame, choices: Choices, marks: Marks, is_wanted: Callable[[], bool]
    ) -> Iterator[tuple[Sheet, bool]]:
        """Each comes with whether it is the last. They end early once they are not wanted."""
        self._prepare(choices)
        products = [replace(choices, remover=None), *([choices] if choices.remover else [])]
        due: list[Choices] = []
        with suppress(_NotWantedError):
            for product in products:
                if frame == self._settled and not product.remover:
                    due.append(product)  # a glance would only make the mask flicker
                    continue
                try:
                    sheet = self._render(frame, product, marks, lambda: False)
                except _NotWantedError:
                    if not is_wanted():
                        return
                    sheet = self._glance_at(frame, product, marks)
                    due.append(product)
                if not product.remover:
                    self._settled = None if due else frame
                yield sheet, not due and product is products[-1]
            for product in due:
                sheet = self._render(frame, product, marks, is_wanted)
                self._settled = frame
                yield sheet, product is due[-1]

    def _prepare(self, choices: Choices) -> None:
        detector = choices.detector, _version(choices.model), choices.options, choices.reduction
        remover = self._remover
        if choices.remover:
            remover = choices.remover, _version(choices.remover_model)
        if self._whole is None or (detector, remover) != (self._detector, self._remover):
            whole = finish(preview(self.source, choices, NO_MARKS, self._store))
            if detector != self._detector or self._remover not in (None, remover):
                self._forget()
            self._whole, self._detector, self._remover = whole, detector, remover

    def _level(
        self, step: int, choices: Choices, marks: Marks, may_compute: Callable[[], bool]
    ) -> Result:
        assert self._whole
        whole = self._whole.pyramid
        assert whole
        source = self.source.reduced(step)
        choices = replace(choices, options=whole.choices.options)  # with what was measured
        marks = Marks(None, *(Painted.of(x).reduced(step) for x in (marks.strokes, marks.edits)))
        reduction = max(1, whole.reduction // step)
        store = _LevelStore(self._store, step, may_compute)
        level = replace(
            whole, source=source, choices=choices, marks=marks, reduction=reduction, store=store
        )
        return Result(source, choices, marks, level)

    def _glance_at(self, frame: Frame, choices: Choices, marks: Marks) -> Sheet:
        level = self._level(frame.step, choices, marks, lambda: False)
        if self._glance is None or self._glance.frame != frame:
            self._glance = _Glance(level, frame)
        return self._glance.sheet(level)

    def _render(
        self, frame: Frame, choices: Choices, marks: Marks, may_compute: Callable[[], bool]
    ) -> Sheet:
        level = self._level(frame.step, choices, marks, may_compute)
        assert level.pyramid
        level.pyramid.work_out(frame.window)  # before the pixels are read, which may be in vain
        part = finish(level.render(frame.window))
        assert part.detection
        assert part.mask is not None
        values = part.mask
        if part.relit:
            light = part.file.light_bands(level.source.bands)
            colours = [light[band] for band in part.photo.colour_bands]
            values = np.atleast_3d(part.relit.pixels)[..., colours]
        return Sheet(frame, part.photo, values, bool(part.relit), part.detection.status)
