"""Sample data that needs no download. `training/scenes/samples.py` renders the photos."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.rendering import render_scene
from napari_shadow.io.photos import read_photo

LayerData = tuple[np.ndarray, dict[str, Any], str]
FOLDER = Path(__file__).with_name("photos")


def _photo(name: str) -> list[LayerData]:
    return [(read_photo(FOLDER / f"{name}.jpg").pixels, {"name": name, "rgb": True}, "image")]


def town() -> list[LayerData]:
    return _photo("town")


def orchard() -> list[LayerData]:
    return _photo("orchard")


def yard() -> list[LayerData]:
    scene = render_scene()
    return [
        (scene.mask.astype(np.uint8), {"name": "yard true shadows", "visible": False}, "labels"),
        (scene.image, {"name": "yard", "rgb": True}, "image"),
    ]
