"""Measuring a large picture as a whole, on the same pixels whichever way it is stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_shadow.core import methods
from napari_shadow.core.photo import Photo, Statistics, Window, sampling
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.surround import corner_value
from napari_shadow.core.windows import reduced, scaled, shared, size_of, split, whole_of
from napari_shadow.engine.choices import Choices
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # like `map`
READ_AT_ONCE = 2048  # pixels a side
SHARED_OPTION = "angle"  # of the illuminant direction


def measure(
    source: Source, choices: Choices, detects: bool, mapper: Mapper | None
) -> Work[tuple[Statistics, Choices]]:
    """The statistics, and the choices with what they left to be estimated filled in.

    Without a `mapper` to read every pixel with, the source's quick reduced copy has to do.
    """
    has_angle = SHARED_OPTION in methods.DETECTORS[choices.detector_name].options
    lacks_angle = detects and has_angle and choices.options.get(SHARED_OPTION) is None
    step = sampling(source.shape)[0].step
    if not lacks_angle and _says_it_all(source, step):
        return source.corner.photo(source.bands).statistics, choices
    sample = yield from _sample(source, step, mapper)
    if lacks_angle:
        angle = choices.run(sample, choices.analyse).angle
        choices = replace(choices, options=choices.options | {SHARED_OPTION: angle})
    return sample.statistics, choices


def _says_it_all(source: Source, step: int) -> bool:
    """In 8 bits the tone is known, and only plain corners could mean a surround."""
    if source.corner.pixels.itemsize > 1:
        return False
    rows, columns = ((0, (side - 1) // step * step) for side in source.shape)
    corners = [
        source.read(np.s_[y : y + 1, x : x + 1]).photo(source.bands) for y in rows for x in columns
    ]
    is_hidden = any(corner.valid is not None for corner in corners)
    return is_hidden or corner_value(np.array([c.pixels[0, 0] for c in corners])) is None


def _picked(source: Source, step: int, part: Window) -> tuple[np.ndarray, np.ndarray | None]:
    file: PhotoFile = source.read(shared(scaled(part, step), whole_of(source.shape)))
    file = file.cut(np.s_[::step, ::step])
    return file.pixels.copy(), None if file.valid is None else file.valid.copy()


def _sample(source: Source, step: int, mapper: Mapper | None) -> Work[Photo]:
    if mapper is None:
        return source.read(sampling(source.shape)).photo(source.bands)
    shape, first = size_of(reduced(whole_of(source.shape), step)), source.corner.pixels
    pixels, valid = np.empty((*shape, *first.shape[2:]), first.dtype), np.ones(shape, bool)
    parts = split(shape, max(1, READ_AT_ONCE // step))
    for done, (values, shown) in enumerate(mapper(partial(_picked, source, step), parts)):
        pixels[parts[done]], valid[parts[done]] = values, True if shown is None else shown
        yield Progress("Reading", (done + 1) / len(parts))
    return replace(source.corner, pixels=pixels, valid=valid).photo(source.bands)
