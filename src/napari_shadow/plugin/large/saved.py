"""A large picture in saved work: its paint, and the name of its file in place of its pixels."""

from pathlib import Path
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.painted import Painted
from napari_shadow.core.progress import finish
from napari_shadow.engine.marks import Marks
from napari_shadow.io.work import SavedMosaic, SavedPaint
from napari_shadow.plugin import roles
from napari_shadow.plugin.large.levels import Level
from napari_shadow.plugin.large.opening import open_levels
from napari_shadow.plugin.large.paintwork import Paintwork


def saved_paint(paintwork: Paintwork, present: set[str]) -> SavedPaint:
    """`present` holds the roles of the photo's layers."""
    shown = [x for x in (roles.MASK, roles.RESULT) if roles.PREVIEWS[x] in present]
    return SavedPaint(paintwork.strokes.patches, paintwork.edits.patches, tuple(shown))


def restored_paint(saved: SavedPaint, shape: Any) -> Paintwork:
    marks = Marks(None, Painted(saved.strokes), Painted(saved.edits))
    return Paintwork((shape[0], shape[1]), marks, set(saved.shown))


def restored_levels(saved: SavedMosaic, path: Path | None) -> list[Level]:
    if path is None:
        raise ValueError("a mosaic has no file")
    if not path.exists():
        raise ShadowError(f"This work is on the mosaic {path}, which is gone; put it back there.")
    levels = finish(open_levels(path, saved.bands))
    if levels[0].mosaic.shape != saved.shape:
        raise ShadowError(f"{path} is not the size of the mosaic that this work was made on.")
    return levels
