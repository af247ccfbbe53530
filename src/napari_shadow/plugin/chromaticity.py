"""The Chromaticity MRF widget."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, FloatSlider, PushButton

from napari_shadow import jobs
from napari_shadow.core.chromaticity.energy import PAPER_WEIGHT
from napari_shadow.core.chromaticity.space import TYPICAL_ANGLE
from napari_shadow.core.detection import chromaticity
from napari_shadow.core.detection.chromaticity import ChromaticityAnalysis, Settings
from napari_shadow.core.detection.result import Detection, conclude
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Work
from napari_shadow.plugin import layers, outputs, roles, screen
from napari_shadow.plugin.chromaticity_plot import ChromaticityPlot
from napari_shadow.plugin.controls import FORM_CHOICES, device_choice, row
from napari_shadow.plugin.detect import show_detection
from napari_shadow.plugin.panel import Panel

INVARIANT = "invariant"
DISCONTINUITY = "discontinuity"


@dataclass(frozen=True)
class _Outcome:
    photo: Photo
    analysis: ChromaticityAnalysis
    found: Detection
    extras: dict[str, np.ndarray]


def _solve(
    earlier: _Outcome | None,
    settings: Settings,
    patches: np.ndarray | None,
    wanted: list[str],
    photo: Photo,
) -> Work[_Outcome]:
    measured = earlier.analysis.measured if earlier else (yield from chromaticity.measure(photo))
    if patches is not None:
        settings = replace(settings, angle=chromaticity.calibrate(photo, patches))
    analysis = yield from chromaticity.solve(measured, settings, photo.device)
    extras = {}
    if INVARIANT in wanted:
        kept = (
            earlier.extras.get(INVARIANT)
            if earlier and earlier.analysis.angle == analysis.angle
            else None
        )
        extras[INVARIANT] = (
            chromaticity.invariant_image(photo, analysis.angle) if kept is None else kept
        )
    if DISCONTINUITY in wanted:
        extras[DISCONTINUITY] = analysis.discontinuity_map(photo.shape)
    return _Outcome(photo, analysis, conclude(photo, analysis, None), extras)


class ChromaticityWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Find shadows", "Make a mask from the colour of the light")
        self.automatic = CheckBox(
            text="Estimate these from the photo",
            value=True,
            tooltip="Moving a slider turns this off",
        )
        self.angle = FloatSlider(
            label="Light angle",
            value=TYPICAL_ANGLE,
            min=-180,
            max=180,
            step=0.5,
            tooltip="The illuminant direction in the plot, from shade to light, in degrees",
        )
        self.weight = FloatSlider(
            label="Colour (w)",
            value=PAPER_WEIGHT,
            min=0,
            max=1,
            step=0.01,
            tooltip="How much an edge is judged by its change of colour, and not of brightness",
        )
        self.beta = FloatSlider(
            label="Caution (β)",
            value=0.7,
            min=0.3,
            max=1.2,
            step=0.01,
            tooltip="The price of a shadow's outline. Higher marks less",
        )
        self.extras = {
            INVARIANT: CheckBox(
                text="Invariant image", tooltip="Add the photo with its lighting projected out"
            ),
            DISCONTINUITY: CheckBox(
                text="Edge map",
                tooltip="Add the discontinuity D: how much each edge looks like a shadow's",
            ),
        }
        self.form = ComboBox(
            label="Form",
            choices=FORM_CHOICES,
            tooltip="The extended form lets shadow edges vote on the pixels of their material",
        )
        self.solver = ComboBox(
            label="Solver",
            choices=[("Graph cut", "cut"), ("Gibbs sampler", "gibbs")],
            tooltip="The cut is exact. The paper's sampler only approaches it",
        )
        self.device = device_choice()
        self.shade_button = PushButton(
            text="Mark shade", tooltip="Paint a shaded patch of one surface"
        )
        self.light_button = PushButton(
            text="Mark light", tooltip="Paint a lit patch of the same surface"
        )
        self.calibrate_button = PushButton(
            text="Calibrate", tooltip="Take the light angle from the two patches"
        )
        self.plot = ChromaticityPlot()
        self._sliders = self.angle, self.weight, self.beta
        self.lay_out(
            [*self._sliders, self.automatic],
            [self.form, self.solver, self.device],
            [
                row(*self.extras.values()),
                row(self.shade_button, self.light_button, self.calibrate_button),
                self.plot,
            ],
        )
        for slider in self._sliders:
            slider.changed.connect(self._slider_moved)
        for control in (self.automatic, self.form, self.solver, *self.extras.values()):
            control.changed.connect(self._update)
        self.shade_button.clicked.connect(lambda: self._mark(SHADOW))
        self.light_button.clicked.connect(lambda: self._mark(LIT))
        self.calibrate_button.clicked.connect(lambda: self.attempt(self._calibrate))

    def start(self, source: Any) -> None:
        self._submit(source, None)

    def _submit(
        self, source: Any, earlier: _Outcome | None, patches: np.ndarray | None = None
    ) -> None:
        settings = Settings(form=self.form.value, solver=self.solver.value)
        if patches is None and not self.automatic.value:
            settings = replace(
                settings, angle=self.angle.value, weight=self.weight.value, beta=self.beta.value
            )
        wanted = [role for role, box in self.extras.items() if box.value]
        data, device = layers.finest(source), self.device.value
        make_photo = self.photo_maker(source)

        def work() -> Work[_Outcome]:
            solve = partial(_solve, earlier, settings, patches, wanted)
            photo = earlier.photo if earlier else make_photo(data)
            return (yield from jobs.on_device(device, photo, solve))

        self.submit(source, work(), self._show)

    def _slider_moved(self) -> None:
        with self.automatic.changed.blocked():
            self.automatic.value = False
        self._update()

    def _update(self) -> None:
        if earlier := self.earlier(self.source()):
            self._submit(self.source(), earlier)

    def _mark(self, label: int) -> None:
        self.attempt(lambda source: outputs.take_brush(self.viewer, source, roles.PATCHES, label))

    def _calibrate(self, source: Any) -> None:
        layer = layers.output(self.viewer, source, roles.PATCHES)
        shape = layers.finest(source).shape[:2]
        patches = np.zeros(shape, np.uint8) if layer is None else np.array(layer.data)
        self._submit(source, self.earlier(source), patches)

    def _show(self, source: Any, outcome: _Outcome) -> None:
        self.keep(source, outcome)
        analysis = outcome.analysis
        if analysis.settings.beta is None and not self.runner.has_waiting_job:
            for slider, value in zip(
                self._sliders, (analysis.angle, analysis.weight, analysis.beta), strict=True
            ):
                with slider.changed.blocked():
                    slider.value = float(np.clip(value, slider.min, slider.max))
            with self.automatic.changed.blocked():
                self.automatic.value = analysis.settings.angle is None
        for role in self.extras:
            layer = layers.output(self.viewer, source, role)
            if (image := outcome.extras.get(role)) is not None:
                layer = outputs.show_image(self.viewer, source, role, image)
                low, high = (
                    np.quantile(image[::7, ::7], [0.01, 0.99]) if role == INVARIANT else (0, 1)
                )
                layer.contrast_limits = low, max(high, low + 1e-3)
            if layer is not None:
                layer.visible = image is not None
        screen.stack_on_top(self.viewer, [show_detection(self, source, outcome.found)])
        self.plot.present(analysis.measured.scatter, analysis.angle)
