"""Photos with their masks, shadow-free twins and labelled points, matched by stem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.pairs import mask_from_pair
from napari_shadow.core.photo import Photo
from napari_shadow.core.training.examples import Example
from napari_shadow.io.files import naming
from napari_shadow.io.folders import Companions, InputFile, Note, find_sources
from napari_shadow.io.photos import PhotoFile, mask_values, read_photo
from napari_shadow.io.points import Point, read_points

# The folders of photos, masks and shadow-free photos: ours, SBU's and ISTD's.
LAYOUTS = (
    ("images", "masks", "free"),
    ("ShadowImages", "ShadowMasks", "free"),
    ("*_A", "*_B", "*_C"),
)
POINTS = "points.csv"
FROM_PAIRS = "There are no masks, so they are computed from the photos and their shadow-free twins."
SHADOWLESS = "There are no masks, twins or points, so the photos are taken to hold no shadow."


@dataclass(frozen=True)
class Entry:
    source: InputFile
    mask: Path | None
    free: Path | None
    weight: float = 1.0
    points: tuple[Point, ...] = ()
    is_shadowless: bool = False

    @property
    def image(self) -> Path:
        return self.source.path

    @property
    def name(self) -> str:
        return self.source.name.as_posix()

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.free) if path]

    @property
    def has_mask(self) -> bool:
        """As a file, or to be computed from the pair."""
        return bool(self.mask or self.free)

    @property
    def is_from_pair(self) -> bool:
        return bool(self.free and not self.mask)

    def read_photo(self) -> Photo:
        with naming(self.image):
            return read_photo(self.image).photo()

    def read(self) -> Example:
        return self.labelled(self.read_photo())

    def labelled(self, photo: Photo) -> Example:
        with naming(self.free):
            free = photo_like(read_photo(self.free), photo) if self.free else None
        if self.mask:
            mask, known = _read_labels(self.mask, photo.shape)
        else:
            assert free
            mask, known = mask_from_pair(photo, free)
        return Example(photo, mask, free, self.weight, known)


def without_surround(file: PhotoFile) -> Photo:
    """Only what the file itself calls no-data is invalid, and not a plain surround."""
    photo = file.photo()
    if photo.statistics.surround is None:
        return photo
    return file.photo(statistics=replace(photo.statistics, surround=None))


def photo_like(file: PhotoFile, photo: Photo, kind: str = "shadow-free photo") -> Photo:
    """Another picture of the photo's scene, with the same exposure and surround if it can be."""
    if file.pixels.shape[:2] != photo.shape:
        raise ShadowError(f"The {kind} is not the same size as the photo.")
    is_alike = file.pixels.dtype == photo.pixels.dtype
    return file.photo(statistics=photo.statistics) if is_alike else without_surround(file)


def _read_labels(path: Path, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray | None]:
    with naming(path):
        values, known = mask_values(read_photo(path))
        return as_mask(values, shape), known


@dataclass(frozen=True)
class Layout:
    images: Path
    masks: Path | None = None
    free: Path | None = None
    points: Path | None = None

    @property
    def is_labelled(self) -> bool:
        return bool(self.masks or self.free or self.points)


def find_layout(folder: Path) -> Layout | None:
    found, points = [], folder / POINTS
    for patterns in LAYOUTS:
        images, masks, free = ([p for p in folder.glob(x) if p.is_dir()] for x in patterns)
        if len(images) == 1 and len(masks) <= 1:
            others = (next(iter(paths), None) for paths in (masks, free))
            layout = Layout(images[0], *others)
            found.append(replace(layout, points=points) if points.is_file() else layout)
    return max(found, key=lambda layout: (bool(layout.masks), layout.is_labelled), default=None)


def match(
    sources: list[InputFile],
    masks: Path | None,
    free: Path | None,
    note: Note,
    points: Path | None = None,
) -> list[Entry]:
    """Every photo must have a mask, if there are masks. Other unmatched files are noted."""
    mask_files, free_files = (Companions(f, note) if f else None for f in (masks, free))
    by_photo = read_points(points) if points else {}
    entries = [
        Entry(
            source,
            mask_files.find(source) if mask_files else None,
            free_files.find(source) if free_files else None,
            points=tuple(by_photo.pop(source.name.as_posix(), ())),
        )
        for source in sources
    ]
    if masks and (bare := [entry.image for entry in entries if not entry.mask]):
        raise ShadowError(f"{masks} has no mask for {_names(bare)}.")
    used = {path.with_suffix("") for entry in entries for path in entry.paths}
    for files in filter(None, (mask_files, free_files)):
        if spare := [path for path in files.paths if path.with_suffix("") not in used]:
            note(f"No photo matches {_names(spare)} in {files.folder}.")
    if by_photo:
        note(f"No photo matches {', '.join(by_photo)} in {points}.")
    if free and (single := [entry.image for entry in entries if not entry.free]):
        note(f"{free} has no shadow-free twin for {_names(single)}.")
    if any(entry.is_from_pair for entry in entries):
        note(FROM_PAIRS)
    return entries


def _names(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths)


def _not_a_dataset(folder: Path) -> ShadowError:
    return ShadowError(
        f"{folder} is not a data set: it needs the folders images and masks (or free), "
        "ShadowImages and ShadowMasks, or one *_A and one *_B (or *_C)."
    )


def list_dataset(folder: Path, note: Note = lambda _: None) -> list[Entry]:
    """The photos that have a whole mask, as training needs."""
    layout = find_layout(folder)
    if layout is None or not (layout.masks or layout.free):
        raise _not_a_dataset(folder)
    entries = match(find_sources([layout.images], note=note), layout.masks, layout.free, note)
    return [entry for entry in entries if entry.has_mask]


def list_test_set(folder: Path, note: Note = lambda _: None) -> list[Entry]:
    """The photos that have any kind of label. A set with none is one of photos without shadows."""
    if (layout := find_layout(folder)) is None:
        raise _not_a_dataset(folder)
    sources = find_sources([layout.images], note=note)
    entries = match(sources, layout.masks, layout.free, note, layout.points)
    if not layout.is_labelled:
        note(SHADOWLESS)
        return [replace(entry, is_shadowless=True) for entry in entries]
    if labelled := [entry for entry in entries if entry.has_mask or entry.points]:
        return labelled
    raise ShadowError(f"No photo in {layout.images} has a shadow-free twin or a labelled point.")


class Examples(Sequence[Example]):
    """Reads each photo when it is asked for, so a data set need not fit in memory."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        return self.entries[index].read()
