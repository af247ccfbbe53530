"""All that the window knows about one photo, apart from its output layers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.plugin.origins import identity

STATE = "napari-shadow photo"


@dataclass(eq=False, repr=False)
class PhotoState:
    """Kept in the layer's metadata. Saved work holds its `settings`, `path` and `paintwork`."""

    layer: str = ""  # the id that its outputs know it by
    settings: dict[str, str] = field(default_factory=dict)
    path: Path | None = None
    file: PhotoFile | None = None  # as it was read, for the metadata of saved results
    valid: np.ndarray | None = None  # where it has a picture, as the last detection found
    messages: dict[str, str] = field(default_factory=dict)  # each widget's last word on it
    outcomes: dict[str, Any] = field(default_factory=dict)  # what each widget's sliders reuse
    paintwork: Any = None  # of a large picture: its strokes and edits, which no layer holds whole
    follower: Any = None  # of a large picture: what keeps its previews up to date
    is_saved: bool = False  # its newest mask or result has been written
    is_outdated: bool = False  # its mask has changed since its result was made
    is_touched: bool = False  # the user has done more than look at it
    is_away: bool = False  # another photo has the screen
    hidden: list[str] = field(default_factory=list)  # the layers to show when it comes back

    @property
    def is_worked_on(self) -> bool:
        """False for a layer of the user's own that a widget has only looked at."""
        return bool(self.path or self.settings or self.messages)

    def forget_results(self) -> None:
        self.messages.clear()
        self.outcomes.clear()
        self.valid = None
        self.is_saved = self.is_outdated = False


def state_of(photo: Any) -> PhotoState:
    """A layer that came with another's state, as a duplicate does, gets its own from that."""
    found = photo.metadata.get(STATE) or PhotoState()
    if found.layer != identity(photo):
        found = PhotoState(identity(photo), dict(found.settings), found.path, found.file)
        photo.metadata[STATE] = found
    return found


def has_state(layer: Any) -> bool:
    return STATE in layer.metadata
