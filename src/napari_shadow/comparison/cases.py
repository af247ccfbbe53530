"""One photo, with whatever is known to be true of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo
from napari_shadow.io.datasets import POINTS, Entry, without_surround
from napari_shadow.io.files import naming
from napari_shadow.io.folders import InputFile
from napari_shadow.io.photos import PhotoFile, read_photo
from napari_shadow.io.points import Point


@dataclass(frozen=True)
class Case:
    """Methods get the `file`. Scores use its `photo`, on which no guess of ours hides a pixel."""

    file: PhotoFile
    photo: Photo
    truth: np.ndarray | None = None
    free: Photo | None = None
    known: np.ndarray | None = None  # where `truth` is a label; everywhere if None
    points: tuple[Point, ...] = ()
    is_shadowless: bool = False
    is_from_pair: bool = False  # so `truth` is computed, and not given
    source: InputFile | None = None

    @cached_property
    def valid(self) -> np.ndarray | None:
        """Where both the photo and its mask have data. No other pixel is scored."""
        return valid_in_all(self.photo.valid, self.known)

    def at_points(
        self, values: np.ndarray, known: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `values` at the labelled points that have data, and which of those are shadow."""
        rows, columns, is_shadow = np.transpose(self.points)
        valid = valid_in_all(self.photo.valid, known)
        kept = slice(None) if valid is None else valid[rows, columns]
        return values[rows, columns][kept], is_shadow[kept] > 0


def read_case(entry: Entry) -> Case:
    with naming(entry.image):
        file = read_photo(entry.image)
        photo = without_surround(file)
    truth = free = known = None
    if entry.has_mask:
        example = entry.labelled(photo)
        truth, free, known = example.mask, example.free, example.known
    height, width = photo.shape
    for row, column, _ in entry.points:
        if row >= height or column >= width:
            raise ShadowError(
                f"{entry.image}: {POINTS} has a point at row {row}, column {column}, "
                f"but the photo has {height} rows and {width} columns."
            )
    flags = entry.is_shadowless, entry.is_from_pair
    return Case(file, photo, truth, free, known, entry.points, *flags, entry.source)
