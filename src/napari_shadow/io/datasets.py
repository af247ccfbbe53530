"""Labelled data sets: `images/`, `masks/` and optionally `free/`, matched by stem."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.training.examples import Example, as_example
from napari_shadow.io.files import naming
from napari_shadow.io.folders import Companions, find_sources
from napari_shadow.io.photos import read_mask, read_photo


@dataclass(frozen=True)
class Entry:
    image: Path
    mask: Path
    free: Path | None
    weight: float = 1.0

    def read(self) -> Example:
        image = read_photo(self.image).pixels
        mask = read_mask(self.mask, (image.shape[0], image.shape[1]))
        free = read_photo(self.free).pixels if self.free else None
        with naming(self.image):
            return as_example(image, mask, free, self.weight)


def list_dataset(folder: Path) -> list[Entry]:
    if not (folder / "images").is_dir() or not (folder / "masks").is_dir():
        raise ShadowError(f"{folder} is not a data set: it needs the folders images and masks.")
    masks = Companions(folder / "masks")
    frees = Companions(folder / "free") if (folder / "free").is_dir() else None
    return [
        Entry(source.path, masks.require(source), frees.find(source) if frees else None)
        for source in find_sources([folder / "images"])
    ]


class Examples(Sequence[Example]):
    """Reads each photo when it is asked for, so a data set need not fit in memory."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        return self.entries[index].read()
