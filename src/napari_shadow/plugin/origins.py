"""What an output layer knows about where it came from.

Layers are known by their unique id, which survives renaming, reordering and napari's proxies.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

KEY = "napari-shadow"


@dataclass
class Origin:
    """Kept in an output layer's metadata."""

    layer: str  # a duplicate carries this too, but is the user's own
    source: str
    role: str
    unedited: np.ndarray | None = None  # what an editable layer would hold had nobody painted
    exact: np.ndarray | None = None  # the values that a Labels layer shows rounded
    orientation: int = 1  # the EXIF turn that the photo's layer still lacks
    painted: np.ndarray | None = None  # where the user painted, even with the value already there
    covered: tuple[np.ndarray, np.ndarray] | None = None  # flat places and values under strokes
    removal_zone: np.ndarray | None = None  # of a mask: where its shade is there to remove
    is_outline: bool = False  # of a mask: how it is drawn
    stale: bool = False  # made from pixels that the photo no longer has


def identity(layer: Any) -> str:
    return str(layer.unique_id)


def origin(layer: Any) -> Origin | None:
    found = layer.metadata.get(KEY)
    return found if found and found.layer == identity(layer) else None


def unwrapped(layer: Any) -> Any:
    """The layer itself, where a docked widget was given napari's proxy of it."""
    return getattr(layer, "__wrapped__", layer)
