"""The row at the top of a widget that names its photo, and opens others."""

from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, PushButton
from qtpy.QtWidgets import QFileDialog

from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.photos import SUFFIXES, read_pages
from napari_shadow.plugin import frames, layers, photo_layers, saved_work, screen
from napari_shadow.plugin.controls import row, tight
from napari_shadow.plugin.origins import identity
from napari_shadow.plugin.runner import Runner


class PhotoChooser(Container):
    def __init__(self, viewer: Any, runner: Runner) -> None:
        super().__init__(labels=False)
        self.viewer, self.runner = viewer, runner
        self.photo = ComboBox(choices=self._choices, tooltip="The image layer to work on")
        self.open_button = PushButton(
            text="Open…", tooltip="Open a photo upright, at its own bit depth"
        )
        self.open_button.max_width = 70
        tight(self).append(row(self.photo, self.open_button))
        self.open_button.clicked.connect(self._ask_for_photo)
        self.photo.native.activated.connect(self._chosen_by_hand)

    def open_photo(self, path: Path) -> None:
        if path.suffix.lower() == ".shadow":
            self.runner.start(saved_work.read_layers(path), self._add_layers, path, path.name)
            return

        def read() -> Work[Any]:
            yield Progress("Reading the photo", 0)
            return photo_layers.pages_layer_data(path.stem, path, read_pages(path))

        def show(layer_data: Any) -> None:
            for pixels, style, _ in reversed(layer_data):
                self.viewer.add_image(pixels, **style)
            self.runner.say("")

        self.runner.start(read(), show, path, path.name)

    def _add_layers(self, restored: list[Any]) -> None:
        for layer in restored:
            self.viewer.add_layer(layer)
        self.runner.say("")

    def _ask_for_photo(self) -> None:
        patterns = " ".join(f"*{case}" for s in sorted(SUFFIXES) for case in (s, s.upper()))
        name, _ = QFileDialog.getOpenFileName(
            self.native, "Open a photo", "", f"Photos ({patterns} *.shadow)"
        )
        if name:
            self.open_photo(Path(name))

    def _choices(self, _: Any = None) -> list[tuple[str, str]]:
        photos = filter(layers.is_photo, reversed(list(self.viewer.layers)))
        return [(x.name, identity(x)) for x in photos if frames.whole_of(self.viewer, x) == x]

    def _chosen_by_hand(self, _: int) -> None:
        """The other widgets follow the selection, so all of them work on the photo on screen."""
        chosen = layers.find(self.viewer, self.photo.value)
        screen.bring_forward(self.viewer, chosen)
        self.viewer.layers.selection.active = chosen
        self.photo.value = identity(chosen)
