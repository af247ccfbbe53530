"""The training photos of the public sets, and their split into fitting and validation."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

VALIDATION_PERIOD = 9


@dataclass(frozen=True)
class PhotoSet:
    photos: str
    masks: str | None = None
    run: int = 1  # photos of one scene have consecutive names, so whole runs are held out together


PHOTO_SETS = {
    "ucf": PhotoSet("ucf/train/images", "ucf/train/masks", 4),
    "uiuc": PhotoSet("uiuc/train/images", "uiuc/train/masks", 2),
    "sbu": PhotoSet("sbu/train/images", "sbu/train/masks", 3),
    "srd": PhotoSet("srd/train/images", "srd/train/masks", 20),
    "bath": PhotoSet("bath/train/images", "bath/train/scribbles", 3),
    "pages": PhotoSet("pages/train/images", "pages/train/masks", 6),
    "objects": PhotoSet("objects/images", "objects/object_masks"),
    "flat": PhotoSet("flat/train/images"),
    "textures": PhotoSet("textures"),
    "overcast": PhotoSet("overcast", run=3),
    "aerial": PhotoSet("aerial/unlabelled"),
    "field": PhotoSet("field", run=2),
}
SETS = ("ucf", "uiuc", "sbu", "srd")  # the research sets, in which every photo has a shadow mask


@dataclass(frozen=True)
class Example:
    name: str
    image: np.ndarray
    labels: np.ndarray | None  # the set's own uint8 mask, scribbles or object numbers
    free: np.ndarray | None

    @property
    def mask(self) -> np.ndarray:
        return self.labels > 127


def read(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def photo_paths(data: Path, name: str, part: str) -> list[Path]:
    """The photos of a set in `part`: "fit", "validation" or "all"."""
    photo_set = PHOTO_SETS[name]
    paths = sorted((data / photo_set.photos).iterdir())
    if part == "all":
        return paths
    return [
        path
        for index, path in enumerate(paths)
        if (index // photo_set.run % VALIDATION_PERIOD == 4) == (part == "validation")
    ]


def load(data: Path, name: str, part: str) -> list[Example]:
    photo_set = PHOTO_SETS[name]
    masks = {p.stem: p for p in (data / photo_set.masks).iterdir()} if photo_set.masks else {}
    frees = {path.stem: path for path in (data / photo_set.photos).parent.glob("free/*")}
    return [
        Example(
            f"{name}/{path.stem}",
            read(path),
            cv2.imread(str(masks[path.stem]), cv2.IMREAD_GRAYSCALE) if masks else None,
            read(frees[path.stem]) if frees else None,
        )
        for path in photo_paths(data, name, part)
    ]
