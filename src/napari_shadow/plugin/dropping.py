"""Opening a GeoTIFF that is dropped on the canvas.

A reader can claim files only by their names, and one for *.tif would make napari ask which reader
to use for every TIFF. So an open widget looks at each drop first, and takes only the maps.
"""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QWidget

from napari_shadow.io.mosaics import is_map
from napari_shadow.plugin import canvas

NAPARIS_OWN = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.AltModifier


class DropCatcher(QObject):
    def __init__(self, docked: QWidget, open_photo: Callable[[Path], None]) -> None:
        super().__init__(docked)
        self._open = open_photo

    def watch(self) -> None:
        """Call this once the widget is in a window."""
        if central := canvas.central_widget(self.parent()):
            for widget in (central, *central.findChildren(QWidget)):
                if widget.acceptDrops():
                    widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Drop or event.modifiers() & NAPARIS_OWN:
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        if not (paths and self.parent().isVisible() and all(map(is_map, paths))):
            return False
        event.acceptProposedAction()
        for path in paths:
            self._open(path)
        return True
