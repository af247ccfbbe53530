"""`.shadow` files: a photo with its mask, strokes, result and settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.painted import Patch
from napari_shadow.io.archive import read_archive, write_archive
from napari_shadow.io.files import reading, writing

FORMAT = "shadow"
VERSION = 2
LARGEST_CONTENT = 16 * 2**30


@dataclass(frozen=True)
class SavedFrame:
    """Where in a stack, or in a layer of many bands, a photo was taken from."""

    whole: int  # the number of that layer
    index: tuple[int, ...]
    bands: tuple[int, ...] | None


@dataclass(frozen=True)
class SavedMosaic:
    """Its pixels stay in its own file."""

    shape: tuple[int, ...]
    bands: tuple[int, ...] | None


@dataclass(frozen=True)
class SavedPaint:
    """What was painted on a picture too large for one view."""

    strokes: tuple[Patch, ...]
    edits: tuple[Patch, ...]
    shown: tuple[str, ...]  # the roles that had a preview


@dataclass(frozen=True)
class SavedLayer:
    """These fields are the file format."""

    kind: str  # image, labels or points
    name: str
    data: np.ndarray
    geometry: dict[str, np.ndarray]  # scale, translate, rotate, shear and affine
    units: tuple[str, ...]
    axis_labels: tuple[str, ...]
    visible: bool
    opacity: float
    blending: str
    rgb: bool = False
    display: dict[str, np.ndarray] | None = None  # contrast limits and gamma, or point sizes
    colours: np.ndarray | None = None  # a grey image's colormap
    settings: dict[str, str] | None = None  # of the widgets, on a photo
    source: int | None = None  # on an output, the number of its photo's layer
    role: str | None = None
    unedited: np.ndarray | None = None
    exact: np.ndarray | None = None
    orientation: int = 1
    painted: np.ndarray | None = None  # version 1 knew only where `data` differs from `unedited`
    removal_zone: np.ndarray | None = None  # at a working size
    features: dict[str, np.ndarray] | None = None  # of picks: one number for each point
    file: str | None = None  # the photo's own, from the folder that holds the work
    frame: SavedFrame | None = None
    mosaic: SavedMosaic | None = None  # then `data` is empty
    paint: SavedPaint | None = None


@dataclass(frozen=True)
class SavedWork:
    layers: tuple[SavedLayer, ...]

    def __post_init__(self) -> None:
        for layer in self.layers:
            extras = (x for x in (layer.unedited, layer.exact, layer.painted) if x is not None)
            zone = layer.removal_zone
            if (
                layer.kind not in ("image", "labels", "points")
                or not 0 <= (layer.source or 0) < len(self.layers)
                or (layer.frame and not 0 <= layer.frame.whole < len(self.layers))
                or any(x.shape != layer.data.shape[:1] for x in (layer.features or {}).values())
                or (layer.painted is not None and layer.painted.dtype != bool)
                or (zone is not None and (zone.dtype != bool or zone.ndim != 2 or not zone.size))
                or any(array.shape != layer.data.shape for array in extras)
            ):
                raise ValueError(f"the layer {layer.name!r} is invalid")


def _from_version_1(content: Any) -> None:
    """A layer of picks used to mean that only those shadows go, as long as it was shown."""
    layers = content["layers"]
    for layer in layers:
        if layer.get("role") == "picks" and layer["visible"]:
            photo = layers[layer["source"]]
            photo["settings"] = (photo["settings"] or {}) | {"mask": "picked"}


def write_work(path: Path, work: SavedWork) -> None:
    with writing(path) as file:
        write_archive(file, FORMAT, VERSION, work)


def read_work(path: Path) -> SavedWork:
    with reading(path, "saved napari-shadow work") as file:
        migrations = [_from_version_1]
        return read_archive(
            file, FORMAT, VERSION, SavedWork, LARGEST_CONTENT, finite=False, migrations=migrations
        )
