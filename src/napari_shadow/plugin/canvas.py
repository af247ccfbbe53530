"""Reaching napari's canvas from a docked widget."""

from contextlib import suppress

from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QWidget


def central_widget(docked: QWidget) -> QWidget | None:
    """That of the window that holds `docked`, if any does."""
    with suppress(RuntimeError):  # the widget was closed
        window = docked
        while window is not None and not isinstance(window, QMainWindow):
            window = window.parentWidget()
        return None if window is None else window.centralWidget()
    return None


def _canvas(docked: QWidget) -> QOpenGLWidget | None:
    central = central_widget(docked)
    return None if central is None else central.findChild(QOpenGLWidget)


def make_current(docked: QWidget) -> None:
    """Keeps napari 0.10 from crashing after a layer is removed.

    It frees the layer's OpenGL objects in whichever context is current. That is often the one that
    Qt draws the window with, and a later redraw then ends the process.
    """
    if canvas := _canvas(docked):
        canvas.makeCurrent()


def take_keys(docked: QWidget) -> None:
    """Or the space bar, which pans, would press the button that was last clicked."""
    if canvas := _canvas(docked):
        canvas.setFocus()
