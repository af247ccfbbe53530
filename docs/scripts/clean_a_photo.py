"""Follow the tutorial in a real window, and keep its pictures and the README's.

Run it as: xvfb-run -a -s '-screen 0 1366x768x24' python -m docs.scripts.clean_a_photo
"""

import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from napari_shadow.cli.window import prepare
from napari_shadow.core.masks import LIT
from napari_shadow.plugin.samples import FOLDER

IMAGES = Path(__file__).parents[1] / "images"
BLUE_CAR, HOUSE_SHADOW = (394, 423), (594, 257)  # rows and columns of the town
QUIET_SECONDS = 1.0  # longer than any of the widgets' timers
GAP = 8


def settle(*panels) -> None:
    last_busy = time.monotonic()
    while time.monotonic() < last_busy + QUIET_SECONDS:
        QApplication.processEvents()
        time.sleep(0.02)
        if any(panel.runner.busy for panel in panels):
            last_busy = time.monotonic()


def keep(name: str, pixels: np.ndarray) -> None:
    Image.fromarray(pixels[..., :3]).save(IMAGES / f"{name}.jpg", quality=82, subsampling=0)


def main() -> None:
    viewer = napari.Viewer()
    prepare(FOLDER)(viewer)
    detect, remove = viewer.window.dock_widgets.values()

    def click(control) -> None:
        control.native.click()
        settle(detect, remove)

    def photograph(name: str) -> None:
        viewer.fit_to_view()
        settle(detect, remove)
        keep(name, viewer.screenshot(canvas_only=False, flash=False))

    settle(detect, remove)
    click(detect.chooser.next_button)
    photograph("window")

    click(remove.run_button)
    before, after = (viewer.layers[name].data for name in ("town", "town shadow-free"))
    keep("before-after", np.hstack([before, np.full_like(before[:, :GAP], 255), after]))

    click(remove.live)
    click(detect.brushes[LIT])
    viewer.layers["town strokes"].paint(BLUE_CAR, LIT)
    photograph("clean-fix")

    click(detect.brushes[LIT])
    click(remove.live)
    click(remove.pick)
    remove.click_at(HOUSE_SHADOW)
    photograph("clean-pick")

    remove.click_at(HOUSE_SHADOW)
    click(remove.pick)
    remove.wipe.value = 50
    photograph("clean-wipe")

    def photograph_dialog() -> None:
        dialog = QApplication.activeModalWidget()
        dialog.file.setText("town shadow-free.jpg")
        dialog.grab().save(str(IMAGES / "clean-save.png"))
        dialog.reject()

    QTimer.singleShot(1000, photograph_dialog)
    click(remove.save_button)
    viewer.close()


if __name__ == "__main__":
    main()
