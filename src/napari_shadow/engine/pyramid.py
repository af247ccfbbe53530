"""The analysis of a picture that is too large for one view. Each view is worked out on demand.

There are two levels. The fine one has the detail. A view of the coarse one is COARSER times as
wide, and so still sees light beside a shadow that fills a fine view.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from napari_shadow.core.backend import as_floats
from napari_shadow.core.detection import close_up
from napari_shadow.core.detection.result import OK, Detection, Judgement, refine, shifted
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.model import CloseUp
from napari_shadow.core.painted import Painted
from napari_shadow.core.photo import (
    Photo,
    Statistics,
    Window,
    coverage,
    other_bands_at,
    resize,
    resized_mask,
    working_copy,
)
from napari_shadow.core.progress import Work
from napari_shadow.core.removal.light_model import CHANNELS
from napari_shadow.core.removal.lighting import Lighting, full_matte
from napari_shadow.core.tiling import enlarge
from napari_shadow.core.upsampling import add_detail, brightness, snap_to_edges
from napari_shadow.core.windows import ViewGrid, reduced, scaled, shared, size_of, whole_of, within
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks, edited
from napari_shadow.engine.stores import Arrays, Store
from napari_shadow.io.sources import Source

VIEW = 480  # working pixels a side
FINE, COARSE = 0, 1
COARSER = 4
MARGIN = 8  # working pixels that the last filters reach
HUGE = float(np.finfo(np.float16).max)
SUREST = 1e-4
# For detectors that say nothing on how far to believe a close look, the two levels count equally.
EVEN_HANDED = CloseUp(least_reduction=1, most_across=1, sure=-2, doubtful=-1, boldness=0)


class Stage(NamedTuple):
    name: str
    task: Callable[[Window], None]
    views: list[Window]


@dataclass(frozen=True)
class Pyramid:
    source: Source
    statistics: Statistics
    choices: Choices
    marks: Marks
    reduction: int
    store: Store  # of this source and these methods alone; marks and sliders may change
    is_preview: bool = False  # then coarse views do not wait for the fine ones in them

    def stages(self) -> list[Stage]:
        """All the work, in an order in which no view waits for another of its own stage."""
        fine, coarse = (self._grid(level).views() for level in (FINE, COARSE))
        steps = [("Reading", self._picture, FINE)]
        if not self.marks.given:
            steps = [("Detecting", self._seen, FINE), ("Detecting", self._seen, COARSE)]
        steps.append(("Blending", self._shade, FINE))
        if self.choices.remover:
            steps += [("Estimating the light", self._light, level) for level in (FINE, COARSE)]
        return [
            Stage(name, partial(_only_store, step, level), coarse if level else fine)
            for name, step, level in steps
        ]

    def work_out(self, window: Window) -> None:
        """Store the fine views under one window of the source."""
        for view in self._grid(FINE).views(reduced(window, self.reduction)):
            (self._light if self.choices.remover else self._shade)(FINE, view)

    def detection(self, photo: Photo, window: Window) -> Detection:
        """At full size, for the `photo` in one window of the source."""
        region, photo = self._behind(photo, window)
        grid = self._grid(FINE)
        shade, zone = (self._blend(self._shade, FINE, name, region) for name in ("shade", "zone"))
        seen = [self._seen(FINE, view) for view in grid.views(reduced(window, self.reduction))]
        threshold = max(float(each["threshold"]) for each in seen) or 0.5
        strokes = None if self.marks.strokes is None else self.marks.strokes[window]
        field = snap_to_edges(shade, self._guide(region), 2, 0.1)
        found = refine(photo, field, shifted(threshold, self.choices.sensitivity), strokes)
        statuses = [str(each["status"]) for each in seen if each["threshold"]] or [OK]
        allowed = None
        if zone.min() < 0.5:
            extent = scaled(region, self.reduction)
            allowed = enlarge(zone, size_of(extent), within(window, extent)) > 0.5
        judgement = Judgement(max(statuses, key=statuses.count), allowed)
        return replace(found, threshold=threshold, judgement=judgement)

    def lighting(self, photo: Photo, window: Window) -> Lighting:
        region, photo = self._behind(photo, window)
        sums = self._blend(self._light, FINE, "sums", region)
        sums += self._from_afar(self._light, "sums", region)
        weights, weighted = sums[..., :1], sums[..., 1:]
        fields = np.moveaxis(weighted / (weights + 1e-6), 2, 0).copy()
        matte = self._blend(self._light, FINE, "matte", region)
        detailed = add_detail(matte, self._guide(region), 2, 0.05)
        return Lighting(photo, detailed, fields[:CHANNELS], other_attenuations=fields[CHANNELS:])

    def _behind(self, photo: Photo, window: Window) -> tuple[Window, Photo]:
        """The fine level's region that decides a window, and the photo placed on that."""
        region = self._grid(FINE).around(reduced(window, self.reduction), MARGIN)
        return region, replace(photo, field_extent=within(scaled(region, self.reduction), window))

    def _guide(self, region: Window) -> np.ndarray:
        return self._blend(self._brightness, FINE, "logs", region)

    def _brightness(self, level: int, view: Window) -> Arrays:
        def compute() -> Arrays:
            photo = _as_photo(self._picture(level, view))
            return _halved({"logs": brightness(working_copy(photo, photo.shape).rgb)})

        return self._fetch("brightness", level, view, compute)

    def _grid(self, level: int) -> ViewGrid:
        shape = size_of(reduced(whole_of(self.source.shape), self.reduction * COARSER**level))
        return ViewGrid(shape, (VIEW, VIEW), close_up.OVERLAP)

    def _blend(self, step: ViewFunction, level: int, name: str, region: Window) -> np.ndarray:
        return self._grid(level).blend(region, lambda view: step(level, view)[name])

    def _from_afar(self, step: ViewFunction, name: str, region: Window) -> np.ndarray:
        """The coarse level's values on a region of the fine one."""
        outer = self._grid(COARSE).around(reduced(region, COARSER), 1)
        large = scaled(outer, COARSER)
        return resize(self._blend(step, COARSE, name, outer), size_of(large))[within(region, large)]

    def _from_near(self, step: ViewFunction, name: str, view: Window) -> np.ndarray:
        """The fine level's values on a view of the coarse one."""
        large = scaled(view, COARSER)
        values = self._blend(step, FINE, name, self._grid(FINE).around(large))
        return resize(_padded(values, size_of(large)), size_of(view)).reshape(
            *size_of(view), *values.shape[2:]
        )

    def _fetch(self, name: str, level: int, view: Window, compute: Callable[[], Arrays]) -> Arrays:
        return self.store.fetch(f"{name}-{level}-{view[0].start}-{view[1].start}", compute)

    @cached_property
    def _strokes(self) -> list[Painted]:
        return self._on_each_level(self.marks.strokes)

    @cached_property
    def _edits(self) -> list[Painted]:
        return self._on_each_level(self.marks.edits)

    def _on_each_level(self, marks: np.ndarray | Painted | None) -> list[Painted]:
        fine = Painted.of(marks).reduced(self.reduction)
        return [fine, fine.reduced(COARSER)]

    @cached_property
    def _marks_digest(self) -> str:
        """With the sensitivity, since it too changes the mask."""
        strokes, edits = self._strokes[FINE].digest, self._edits[FINE].digest
        return _digest(repr((strokes, edits, self.choices.sensitivity)).encode())

    def _picture(self, level: int, view: Window) -> Arrays:
        """Colours and other bands, all 0 where there is no data, so that they can be averaged."""

        def compute() -> Arrays:
            if level == COARSE and not self.is_preview:
                names = "rgb", "valid", *(["others"] if self._has_other_bands else [])
                return _halved({n: self._from_near(self._picture, n, view) for n in names})
            # A quick read still takes a few pixels for each one, or it would be all aliasing.
            source = self.source.reduced(COARSER) if level == COARSE else self.source
            large = scaled(view, self.reduction)
            window = shared(large, whole_of(source.shape))
            file = source.read(window)
            valid = None if file.valid is None else _padded(file.valid, size_of(large))
            file = replace(file, pixels=_padded(file.pixels, size_of(large)), valid=valid)
            photo = file.photo(source.bands, self.statistics.within(large, source.shape))
            copy = working_copy(photo, size_of(view))
            found = {"rgb": copy.rgb * copy.valid[..., None], "valid": copy.valid}
            if self._has_other_bands:
                others = other_bands_at(photo, copy.shape).clip(-HUGE, HUGE)
                found["others"] = np.where(copy.valid[..., None], others, 0)
            return _halved(found)

        return self._fetch(f"picture{self._has_other_bands:d}", level, view, compute)

    @cached_property
    def _has_other_bands(self) -> bool:
        return bool(
            self.choices.remover and self.source.corner.photo(self.source.bands).other_bands
        )

    def _seen(self, level: int, view: Window) -> Arrays:
        """The detector's word on one view. A threshold of 0 says that it holds no picture."""
        strokes = self._strokes[level][view]

        def compute() -> Arrays:
            photo = _as_photo(self._picture(level, view))
            shade, zone = np.zeros((2, *photo.shape), np.float32)
            threshold, status = 0.0, OK
            if photo.valid is not None and photo.valid.any():
                found = self.choices.run(photo, partial(self.choices.detect, strokes=strokes))
                shade, threshold, status = found.probability, found.threshold, found.status
                allowed = found.judgement.removal_zone
                zone = (
                    np.ones_like(zone)
                    if allowed is None
                    else resized_mask(allowed, zone.shape) | found.removable
                )
            facts = {"threshold": np.array(threshold), "status": np.array(status)}
            return _halved({"shade": shade, "zone": zone}) | facts

        return self._fetch(
            f"seen{_digest(np.packbits([strokes & 1, strokes & 2]).tobytes())}",
            level,
            view,
            compute,
        )

    def _shade(self, level: int, view: Window) -> Arrays:
        """Both levels' word on a fine view: the shade, where it may be removed, and what is."""

        def compute() -> Arrays:
            if self.marks.given:
                large = scaled(view, self.reduction)
                mask = self.marks.given.read(shared(large, whole_of(self.source.shape)))
                found, removed = {}, coverage(_padded(mask, size_of(large)), size_of(view)) > 0.5
            else:
                near = self._seen(FINE, view)
                whole, close = (
                    logit(as_floats(shade).clip(SUREST, 1 - SUREST))
                    for shade in (self._from_afar(self._seen, "shade", view), near["shade"])
                )
                plan = getattr(self.choices.detector_part, "close_up", EVEN_HANDED)
                shade = expit(close_up.combine(whole, close, plan))
                zone = np.maximum(near["zone"], self._from_afar(self._seen, "zone", view))
                found = {"shade": shade, "zone": zone}
                removed = self._removable(near | found)
            return _halved(found | {"removed": edited(removed, self._edits[FINE][view])})

        return self._fetch(f"shade{self._marks_digest}", level, view, compute)

    def _removable(self, seen: Arrays) -> np.ndarray:
        threshold = shifted(float(seen["threshold"]) or 0.5, self.choices.sensitivity)
        return (seen["shade"] > threshold) & (seen["zone"] > 0.5)

    def _light(self, level: int, view: Window) -> Arrays:
        """The matte; and how much this view's light counts, followed by its fields times that."""

        def compute() -> Arrays:
            if level == FINE:
                mask = self._blend(self._shade, FINE, "removed", view) > 0.5
            elif self.is_preview and not self.marks.given:  # which spares dozens of fine views
                mask = edited(self._removable(self._seen(COARSE, view)), self._edits[COARSE][view])
            else:
                mask = self._from_near(self._shade, "removed", view) > 0.5
            photo = _as_photo(self._picture(level, view))
            return _halved(self.choices.run(photo, partial(self._estimate, mask)))

        return self._fetch(f"light{self._marks_digest}", level, view, compute)

    def _estimate(self, mask: np.ndarray, photo: Photo) -> Work[Arrays]:
        removal = yield from self.choices.estimate_removal(photo, mask)
        matte = mask.astype(np.float32)
        sums = np.zeros((*mask.shape, 1 + CHANNELS + len(photo.other_bands)), np.float32)
        if isinstance(removal, Lighting):
            # A view that sees little light knows little about it.
            trust = min(1.0, 10 * float(np.mean(~mask & photo.valid)))
            matte += trust * (full_matte(removal) - matte)
            planes = [
                *removal.field,
                *(() if removal.other_attenuations is None else removal.other_attenuations),
            ]
            sums = np.dstack([np.ones_like(matte), *(resize(p, photo.shape) for p in planes)])
            sums *= trust * (matte[..., None] + 0.01)
        return {"matte": matte, "sums": sums}


ViewFunction = Callable[[int, Window], Arrays]


def _only_store(step: ViewFunction, level: int, view: Window) -> None:
    step(level, view)


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def _halved(arrays: Arrays) -> Arrays:
    return {name: as_floats(values, 16) for name, values in arrays.items()}


def _padded(values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Beyond the lower and right edges, the last pixels repeat."""
    missing = [(0, shape[0] - values.shape[0]), (0, shape[1] - values.shape[1]), (0, 0)]
    return np.pad(values, missing[: values.ndim], "edge") if values.shape[:2] != shape else values


def _as_photo(picture: Arrays) -> Photo:
    covered = as_floats(picture["valid"])
    parts = [picture[name] for name in ("rgb", "others") if name in picture]
    bands = as_floats(np.concatenate(parts, axis=2))
    if covered.min() < 1:
        bands = np.where(covered[..., None] > 0.5, bands / np.maximum(covered, 0.5)[..., None], 0)
    return Photo(np.ascontiguousarray(bands[..., :3]), covered > 0.5, all_bands=bands)
