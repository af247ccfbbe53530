"""The `view` command: napari with the plugin open."""

import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from napari_shadow.core.errors import ShadowError

PLUGIN = "napari-shadow"
MOST_PHOTOS = 24  # of a folder: every layer is held in memory
ROOMY_WIDTH = 1440
LAYOUT_MS = 200  # for the window manager to resize the window
NO_DISPLAY = (
    "There is no display to open napari on; use the command line instead, "
    "as in: napari-shadow detect PHOTO -o masks"
)


def open_window(path: Path | None) -> None:
    if find_spec("napari") is None:
        raise ShadowError(
            "The window needs napari, which is not installed; install the extra qt, "
            "as in: pip install '.[qt]'"
        )
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise ShadowError(NO_DISPLAY)
    work = path if path and path.suffix.lower() == ".shadow" else None
    photos = read_photos(path) if path and not work else {}
    try:
        import qtpy.QtWidgets  # noqa: F401
    except ImportError as error:
        raise ShadowError(
            f"napari needs Qt, which did not load ({error}); install the extra qt."
        ) from error
    import napari

    populate(napari.Viewer(title=PLUGIN), photos, work)
    gc.freeze()  # else every full collection walks all of napari, and stalls the window
    napari.run()


def _make_room(viewer: Any) -> None:
    """The two panels take half of napari's default canvas, and would hide part of the photo."""
    from qtpy.QtCore import QTimer
    from qtpy.QtWidgets import QApplication

    left, top, width, height = viewer.window.geometry()
    screen = QApplication.primaryScreen().availableGeometry()
    roomy = min(ROOMY_WIDTH, screen.width())
    if width < roomy:
        viewer.window.set_geometry(
            max(screen.left(), left - (roomy - width) // 2), top, roomy, height
        )
    QTimer.singleShot(LAYOUT_MS, viewer.fit_to_view)


def read_photos(path: Path) -> dict[str, Any]:
    from napari_shadow.io.folders import find_sources
    from napari_shadow.io.photos import read_pages

    sources = find_sources([path], note=lambda text: print(text, file=sys.stderr))
    if len(sources) > MOST_PHOTOS:
        print(f"Opening the first {MOST_PHOTOS} of {len(sources)} photos.", file=sys.stderr)
    photos = {}
    for source in sources[:MOST_PHOTOS]:
        try:
            photos[str(source.name)] = source.path, read_pages(source.path)
        except ShadowError as error:
            if len(sources) == 1:
                raise
            print(error, file=sys.stderr)
    return photos


def populate(viewer: Any, photos: dict[str, Any], work: Path | None = None) -> None:
    """Show saved work, or else the first photo or a sample, and start detecting."""
    from napari_shadow.plugin.photo_layers import pages_layer_data

    found = [layer for name, pages in photos.items() for layer in pages_layer_data(name, *pages)]
    for index, (pixels, style, _) in reversed(list(enumerate(found))):
        viewer.add_image(pixels, visible=index == 0, **style)
    if not photos and not work:
        viewer.open_sample(PLUGIN, "coffee")
    _, detect = viewer.window.add_plugin_dock_widget(PLUGIN, "Detect shadows")
    viewer.window.add_plugin_dock_widget(PLUGIN, "Remove shadows")
    _make_room(viewer)
    if work:
        detect.open_photo(work)
    else:
        detect.run()
