"""Keeping napari 0.10 from crashing after a layer is removed.

It frees the layer's OpenGL objects in whichever context is current. That is often the one that Qt
draws the window with, and a later redraw then ends the process.
"""

from contextlib import suppress

from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QWidget


def make_current(docked: QWidget) -> None:
    """The context of the canvas in the window that holds `docked`, if any does."""
    with suppress(RuntimeError):  # the widget was closed
        window = docked
        while window is not None and not isinstance(window, QMainWindow):
            window = window.parentWidget()
        if window is not None and (canvas := window.centralWidget().findChild(QOpenGLWidget)):
            canvas.makeCurrent()
