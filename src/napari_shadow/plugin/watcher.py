"""Noticing that the user has finished changing a Labels layer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from napari.layers import Labels
from qtpy.QtCore import QObject, QTimer


class PaintWatcher(QObject):
    """Calls back after a stroke, an undo or a redo, and after mere redraws: compare contents."""

    def __init__(self, parent: Any, callback: Callable[[], None], delay_ms: int) -> None:
        super().__init__(parent)
        self._layers: list[Any] = []
        self._timer = QTimer(self, singleShot=True, interval=delay_ms)
        self._timer.timeout.connect(callback)

    def watch(self, wanted: list[Any]) -> bool:
        """Watch these and no others. True if that is a change."""
        wanted = [layer for layer in wanted if isinstance(layer, Labels)]
        if wanted == self._layers:
            return False
        for layer in self._layers:
            layer.events.disconnect(self._touched)
        self._layers = wanted
        for layer in self._layers:
            layer.events.paint.connect(self._touched)
            layer.events.set_data.connect(self._touched)  # all that undo and redo fire
        return True

    def _touched(self, _: Any = None) -> None:
        with suppress(RuntimeError):  # the widget was closed, and its timer with it
            self._timer.start()
