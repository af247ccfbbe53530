"""Photos with their masks and shadow-free twins, matched by stem."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.training.examples import Example
from napari_shadow.io.files import naming
from napari_shadow.io.folders import Companions, InputFile, Note, find_sources
from napari_shadow.io.photos import mask_values, read_photo

# The folders of photos, masks and shadow-free photos: ours, SBU's and ISTD's.
LAYOUTS = (
    ("images", "masks", "free"),
    ("ShadowImages", "ShadowMasks", "free"),
    ("*_A", "*_B", "*_C"),
)


@dataclass(frozen=True)
class Entry:
    source: InputFile
    mask: Path | None
    free: Path | None
    weight: float = 1.0

    @property
    def image(self) -> Path:
        return self.source.path

    @property
    def name(self) -> str:
        return self.source.name.as_posix()

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.image, self.mask, self.free) if path]

    def read(self) -> Example:
        assert self.mask
        with naming(self.image):
            photo = read_photo(self.image).photo()
        with naming(self.mask):
            values, known = mask_values(read_photo(self.mask))
            mask = as_mask(values, photo.shape)
        with naming(self.free):
            free = read_photo(self.free).photo().like(photo) if self.free else None
            if free and free.shape != photo.shape:
                raise ShadowError("The shadow-free photo is not the same size as the photo.")
        return Example(photo, mask, free, self.weight, known)


def find_layout(folder: Path) -> tuple[Path, Path, Path | None] | None:
    for layout in LAYOUTS:
        images, masks, free = (
            [p for p in folder.glob(pattern) if p.is_dir()] for pattern in layout
        )
        if len(images) == len(masks) == 1:
            return images[0], masks[0], free[0] if free else None
    return None


def match(
    sources: list[InputFile], masks: Path | None, free: Path | None, note: Note
) -> list[Entry]:
    """Every photo must have a mask, if there are masks. Other unmatched files are noted."""
    mask_files, free_files = (Companions(f, note) if f else None for f in (masks, free))
    entries = [
        Entry(
            source,
            mask_files.find(source) if mask_files else None,
            free_files.find(source) if free_files else None,
        )
        for source in sources
    ]
    if masks and (bare := [entry.image for entry in entries if not entry.mask]):
        raise ShadowError(f"{masks} has no mask for {_names(bare)}.")
    used = {path.with_suffix("") for entry in entries for path in entry.paths}
    for files in filter(None, (mask_files, free_files)):
        if spare := [path for path in files.paths if path.with_suffix("") not in used]:
            note(f"No photo matches {_names(spare)} in {files.folder}.")
    if free and (single := [entry.image for entry in entries if not entry.free]):
        note(f"{free} has no shadow-free twin for {_names(single)}.")
    return entries


def _names(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths)


def list_dataset(folder: Path, note: Note = lambda _: None) -> list[Entry]:
    if (layout := find_layout(folder)) is None:
        raise ShadowError(
            f"{folder} is not a data set: it needs the folders images and masks, "
            "ShadowImages and ShadowMasks, or one *_A and one *_B."
        )
    return match(find_sources([layout[0]], note=note), layout[1], layout[2], note)


class Examples(Sequence[Example]):
    """Reads each photo when it is asked for, so a data set need not fit in memory."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        return self.entries[index].read()
