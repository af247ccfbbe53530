"""Noticing that the user has finished changing a Labels or Points layer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from napari.layers import Labels, Points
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
        wanted = [layer for layer in wanted if isinstance(layer, Labels | Points)]
        if wanted == self._layers:
            return False
        for layer in self._layers:
            layer.events.disconnect(self.call_soon)
        self._layers = wanted
        for layer in self._layers:
            changed = layer.events.paint if isinstance(layer, Labels) else layer.events.data
            changed.connect(self.call_soon)
            layer.events.set_data.connect(self.call_soon)  # all that undo and redo fire
        return True

    def call_soon(self, _: Any = None) -> None:
        with suppress(RuntimeError):  # the widget was closed, and its timer with it
            self._timer.start()
