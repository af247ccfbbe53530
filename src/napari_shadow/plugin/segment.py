"""The Segment regions widget."""

from typing import Any

import napari
import numpy as np
from magicgui.widgets import FloatSlider, SpinBox

from napari_shadow import api
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.regions.segmentation import MOST_SUPERPIXELS, SegmentationSettings
from napari_shadow.plugin import layers, outputs, screen
from napari_shadow.plugin.panel import Panel

REGIONS = "regions"


def _segment(data: Any, superpixels: int, bandwidth: float) -> Work[np.ndarray]:
    yield Progress("Finding regions", 0)
    labels = api.segment(data, superpixels, bandwidth)
    return labels.astype(np.uint16)  # which napari draws without converting


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(
            napari_viewer, "Segment regions", "Show the regions that LooKOP classifies"
        )
        self.bandwidth = FloatSlider(
            label="Merging",
            value=SegmentationSettings.bandwidth,
            min=0,
            max=20,
            tooltip="How different, in CIELAB units, the colours of one region may be",
        )
        self.superpixels = SpinBox(
            label="Superpixels",
            value=SegmentationSettings.superpixels,
            min=10,
            max=MOST_SUPERPIXELS,
            step=100,
            tooltip="How many pieces the photo is cut into before merging",
        )
        self.lay_out([self.bandwidth], [self.superpixels])
        for control in (self.bandwidth, self.superpixels):
            control.changed.connect(self._update)

    def _update(self) -> None:
        source = self.source()
        if source is not None and layers.output(self.viewer, source, REGIONS) is not None:
            self.run()

    def start(self, source: Any) -> None:
        work = _segment(layers.finest(source), self.superpixels.value, self.bandwidth.value)
        self.submit(source, work, self._show)

    def _show(self, source: Any, labels: np.ndarray) -> None:
        layer = outputs.show_labels(self.viewer, source, REGIONS, labels, opacity=0.4)
        screen.stack_on_top(self.viewer, [layer])
        self.runner.say(f"Found {labels.max()} regions.")
