"""Sample data that needs no download."""

from typing import Any

import numpy as np
import skimage.data

from napari_shadow.core.rendering import render_scene

LayerData = tuple[np.ndarray, dict[str, Any], str]


def coffee() -> list[LayerData]:
    return [(skimage.data.coffee(), {"name": "coffee", "rgb": True}, "image")]


def yard() -> list[LayerData]:
    scene = render_scene()
    return [
        (scene.mask.astype(np.uint8), {"name": "yard true shadows", "visible": False}, "labels"),
        (scene.image, {"name": "yard", "rgb": True}, "image"),
    ]
