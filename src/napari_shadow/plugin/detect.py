"""The Detect shadows widget."""

from dataclasses import dataclass
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, FloatSlider, PushButton

from napari_shadow import jobs
from napari_shadow.core.detection.result import Detection
from napari_shadow.core.methods import DETECTORS
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.models import ModelSource, resolve
from napari_shadow.plugin import layers
from napari_shadow.plugin.panel import ModelSettings, Panel, method_choice


def _detect(data: Any, method: str, model: ModelSource, device: str) -> Work[Detection]:
    yield Progress("Reading the photo", 0)
    return (yield from jobs.detect(as_photo(data), method, resolve(model), device))


def show_detection(panel: Panel, source: Any, found: Detection) -> Any:
    """Update the photo's mask layer, and say how much of the photo it now covers."""
    layer = layers.show_mask(panel.viewer, source, found.mask)
    layers.bring_to_front(panel.viewer, layer)
    fraction = Detection(np.asarray(layer.data), found.probability, 0.5, found.valid).fraction
    panel.runner.say(
        f"Shadow covers {fraction:.1%} of the photo. Paint or erase on the mask to correct it."
        if fraction
        else "No shadow was found."
    )
    return layer


@dataclass(frozen=True)
class _Latest:
    source: str
    found: Detection


class DetectWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Detect shadows", "Make a mask. Your edits to it are kept")
        self.method = method_choice(DETECTORS)
        self.sensitivity = FloatSlider(
            label="Sensitivity",
            value=0.5,
            min=0.02,
            max=0.98,
            step=0.01,
            tooltip="Higher marks fainter and less certain shadows",
        )
        self.show_probability = CheckBox(
            text="Show probability", tooltip="Add a layer with each pixel's chance of being shadow"
        )
        self.discard_button = PushButton(
            text="Discard my edits",
            tooltip="Go back to the detector's own mask. Undo restores them",
        )
        self.settings = ModelSettings()
        self._latest: _Latest | None = None
        self.lay_out(
            [self.method, self.sensitivity, self.show_probability],
            [*self.settings.widgets, self.discard_button],
        )
        self.sensitivity.changed.connect(self._redraw)
        self.show_probability.changed.connect(self._redraw)
        self.discard_button.clicked.connect(self._discard_edits)

    def start(self, source: Any) -> None:
        method, settings = self.method.value, self.settings
        model = settings.source(DETECTORS[method])
        work = _detect(layers.finest(source), method, model, settings.device.value)
        self.submit(source, work, self._show)

    def _show(self, source: Any, found: Detection) -> None:
        self._latest = _Latest(layers.identity(source), found)
        wanted, probability = (
            self.show_probability.value,
            layers.output(self.viewer, source, "probability"),
        )
        if wanted and (probability is None or probability.data is not found.probability):
            style = {"colormap": "viridis", "contrast_limits": (0, 1)}
            probability = layers.show_image(
                self.viewer, source, "probability", found.probability, **style
            )
        if probability is not None:
            probability.visible = wanted
        show_detection(self, source, found.with_sensitivity(self.sensitivity.value))

    def _redraw(self) -> None:
        source, latest = self.source(), self._latest
        if source is None or latest is None or latest.source != layers.identity(source):
            return
        if layers.finest(source).shape[:2] == latest.found.mask.shape:
            self._show(source, latest.found)

    def _discard_edits(self) -> None:
        source = self.source()
        if source is not None and (mask := layers.output(self.viewer, source, layers.MASK)):
            layers.discard_edits(mask)
