"""The training photos of the four public sets, and their split into fitting and validation."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

# Photos of one scene have consecutive names, so whole runs of names are held out together.
RUN_LENGTHS = {"ucf": 4, "uiuc": 2, "sbu": 3, "srd": 20}
SETS = tuple(RUN_LENGTHS)
VALIDATION_PERIOD = 9


@dataclass(frozen=True)
class Example:
    name: str
    image: np.ndarray
    mask: np.ndarray
    free: np.ndarray | None


def photo_paths(data: Path, name: str, part: str) -> list[Path]:
    """The photos of `data/name/train` in `part`: "fit", "validation" or "all"."""
    paths = sorted((data / name / "train" / "images").iterdir())
    if part == "all":
        return paths
    return [
        path
        for index, path in enumerate(paths)
        if (index // RUN_LENGTHS[name] % VALIDATION_PERIOD == 4) == (part == "validation")
    ]


def load(data: Path, name: str, part: str) -> list[Example]:
    root = data / name / "train"
    masks = {path.stem: path for path in (root / "masks").iterdir()}
    frees = {path.stem: path for path in (root / "free").glob("*")}
    return [
        Example(
            f"{name}/{path.stem}",
            cv2.imread(str(path), cv2.IMREAD_COLOR_RGB),
            cv2.imread(str(masks[path.stem]), cv2.IMREAD_GRAYSCALE) > 127,
            cv2.imread(str(frees[path.stem]), cv2.IMREAD_COLOR_RGB) if frees else None,
        )
        for path in photo_paths(data, name, part)
    ]
