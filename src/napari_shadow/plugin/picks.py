"""What the user has said about single shadows, kept as the points of a layer."""

from dataclasses import astuple, dataclass
from typing import Any

import cv2
import numpy as np
from napari.layers import Points

from napari_shadow.core.removal.lighting import Adjustment
from napari_shadow.plugin import layers, outputs, roles

# A point that is added with napari's own tool includes its shadow. NaN stands for no choice.
FEATURES = {"included": 1.0, "strength": np.nan, "warmth": np.nan, "tint": np.nan}
COLOURS = {True: "#3ddc5a", False: "#ff4040", None: "#ffd21f"}
POINTS_ACROSS = 60


@dataclass(frozen=True)
class Pick:
    """It applies to the connected shadow under it. Of two on one shadow, the later counts."""

    place: tuple[int, int]
    included: bool | None = None
    adjustment: Adjustment | None = None

    @property
    def says_anything(self) -> bool:
        return self.included is not None or self.adjustment is not None


def read_picks(layer: Any, shape: tuple[float, ...]) -> list[Pick]:
    if layer is None:
        return []
    table, found = layer.features, []
    columns = [table[x] if x in table else [usual] * len(table) for x, usual in FEATURES.items()]
    for point, included, *own in zip(np.rint(layer.data), *columns, strict=True):
        if (point >= 0).all() and (point < shape[:2]).all():
            found.append(
                Pick(
                    (int(point[0]), int(point[1])),
                    None if np.isnan(included) else bool(included),
                    None if np.isnan(own).any() else Adjustment(*map(float, own)),
                )
            )
    return found


def _colour(pick: Pick) -> str:
    return COLOURS[None if pick.adjustment and pick.included is not False else pick.included]


def write_picks(viewer: Any, source: Any, picks: list[Pick]) -> Any:
    layer = layers.output(viewer, source, roles.PICKS, even_stale=True)
    if layer is None:
        size = max(layers.finest(source).shape[:2]) / POINTS_ACROSS
        layer = outputs.add_output(viewer, source, roles.PICKS, Points, None, ndim=2, size=size)
    layer.data = np.reshape([pick.place for pick in picks], (-1, 2))
    rows = [(x.included, *(astuple(x.adjustment) if x.adjustment else [None] * 3)) for x in picks]
    layer.features = dict(zip(FEATURES, np.array(rows, float).reshape(-1, 4).T, strict=True))
    dress(layer)
    return layer


def dress(layer: Any) -> None:
    """Green is included, red is excluded, and yellow has settings of its own."""
    layer.feature_defaults = {name: FEATURES[name] for name in FEATURES if name in layer.features}
    found = read_picks(layer, (np.inf, np.inf))
    if found and len(found) == len(layer.data):
        layer.face_color = list(map(_colour, found))
    layer.selected_data = set()


def shadow_at(mask: np.ndarray, place: tuple[int, int]) -> np.ndarray:
    """The connected part of a boolean mask that holds `place`."""
    filled = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    cv2.floodFill(mask.view(np.uint8), filled, place[::-1], 1, flags=8 | cv2.FLOODFILL_MASK_ONLY)
    return filled[1:-1, 1:-1].view(bool)
