"""Noticing that a widget is shown or closed, and giving it its share of the dock area."""

from collections.abc import Callable

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget


class DockWatcher(QObject):
    def __init__(self, widget: QWidget, visibility_changed: Callable[[bool], None]) -> None:
        super().__init__(widget)
        self._changed = visibility_changed
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._share_height)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Spontaneous events come from minimising the window.
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide) and not event.spontaneous():
            self._changed(event.type() == QEvent.Type.Show)
            self.share_height_soon()
        return False

    def share_height_soon(self) -> None:
        self._timer.start()

    def _share_height(self) -> None:
        """napari squeezes a new dock to its least height, which for ours is a sliver."""
        dock = self.parent().parentWidget()
        window = dock.parentWidget() if isinstance(dock, QDockWidget) else None
        if isinstance(window, QMainWindow) and dock.isVisible():
            docks = [
                other
                for other in window.findChildren(QDockWidget)
                if window.dockWidgetArea(other) == window.dockWidgetArea(dock)
                and other.isVisible()
                and not other.isFloating()
            ]
            for part in reversed(dock.findChildren(QWidget)):
                part.updateGeometry()  # or a row that has just appeared is not yet counted
            heights = [other.sizeHint().height() for other in docks]
            window.resizeDocks(docks, heights, Qt.Orientation.Vertical)
