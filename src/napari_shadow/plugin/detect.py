"""The Detect shadows widget."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, FloatSlider, PushButton

from napari_shadow import api, jobs
from napari_shadow.core.detection.result import (
    WARNINGS,
    Analysis,
    Detection,
    conclude,
    marked_share,
)
from napari_shadow.core.masks import LIT, SHADOW, UNMARKED, as_strokes
from napari_shadow.core.methods import DETECTORS
from napari_shadow.core.photo import Photo, as_photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.models import ModelSource, resolve
from napari_shadow.plugin import (
    edits,
    frames,
    keys,
    layers,
    origins,
    outputs,
    roles,
    saved_work,
    screen,
)
from napari_shadow.plugin.controls import ModelSettings, method_choice, row
from napari_shadow.plugin.panel import Panel
from napari_shadow.plugin.state import has_state, state_of
from napari_shadow.plugin.watcher import PaintWatcher

KEYS = {SHADOW: "Q", LIT: "W"}
PROBABILITY = "probability"


@dataclass(frozen=True)
class _Outcome:
    recipe: tuple[str, ModelSource, str]  # method, model and device
    photo: Photo
    analysis: Analysis
    found: Detection


def _detect(
    data: Any, recipe: tuple[str, ModelSource, str], strokes: Any, earlier: _Outcome | None
) -> Work[_Outcome]:
    method, model, device = recipe
    if not earlier:
        yield Progress("Reading the photo", 0)

    def detect(photo: Photo) -> Work[_Outcome]:
        analysis = (
            earlier.analysis
            if earlier
            else (yield from jobs.analyse(photo, method, resolve(model)))
        )
        marks = None if strokes is None else as_strokes(strokes, photo.shape)
        return _Outcome(recipe, photo, analysis, conclude(photo, analysis, marks))

    return (yield from jobs.on_device(device, earlier.photo if earlier else as_photo(data), detect))


def show_detection(panel: Panel, source: Any, found: Detection) -> Any:
    """Update the photo's mask layer, and say how much of the photo it now covers."""
    layer = outputs.show_mask(panel.viewer, source, found.mask, found.judgement.removal_zone)
    fraction = marked_share(np.asarray(layer.data), found.valid)
    covers = f"Shadow covers {fraction:.1%} of the photo." if fraction else "No shadow was found."
    panel.runner.say(" ".join(filter(None, [covers, WARNINGS.get(found.status)])))
    return layer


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
        self.brushes = {
            mark: PushButton(
                text=name,
                tooltip=f"Dab what is {name.lower()}. The mask updates there and on things like it",
            )
            for mark, name in ((SHADOW, "Shadow"), (LIT, "Not shadow"))
        }
        self.save_button = PushButton(
            text="Save work…", tooltip="Save this photo and its layers as a .shadow file"
        )
        self.discard_button = PushButton(
            text="Discard my edits",
            tooltip="Drop what was painted on the mask itself. Undo restores it",
        )
        self.all_frames = self.frames_button(self._all_frames)
        self.settings = ModelSettings()
        self._used_strokes: np.ndarray | None = None
        self._watcher = PaintWatcher(self.native, self._strokes_touched, 0)
        self.remember(detector=self.method, sensitivity=self.sensitivity)
        self.remember(detector_form=self.settings.form, detector_model=self.settings.file.line_edit)
        self.lay_out(
            [self.method, self.sensitivity, self.show_probability],
            [*self.settings.widgets, self.discard_button, self.all_frames],
            [row(*self.brushes.values()), self.save_button],
        )
        self.sensitivity.changed.connect(self._redraw)
        self.show_probability.changed.connect(self._redraw)
        self.discard_button.clicked.connect(lambda: self.attempt(self._discard_edits))
        self.save_button.clicked.connect(lambda: self.attempt(self._ask_to_save))
        for mark, button in self.brushes.items():
            button.clicked.connect(lambda _=None, mark=mark: self.take_brush(mark))
            if keys.bind_if_free(napari_viewer, KEYS[mark], partial(self.take_brush, mark)):
                button.text += f" ({KEYS[mark]})"
        self.photo.changed.connect(self._watch_strokes)
        self._watch_strokes()

    def start(self, source: Any) -> None:
        self._submit(source, None)

    def take_brush(self, mark: int) -> None:
        def take(source: Any) -> None:
            outputs.take_brush(self.viewer, source, roles.STROKES, mark)
            if self.earlier(source) is None and not self.runner.busy:
                self._submit(source, None)  # so that the first stroke need not wait

        if self.runner.alive:
            self.attempt(take)

    def use_model(self, path: Path, method: str) -> None:
        self.settings.file.value, self.method.value = path, method
        self.keep(None, None)
        for layer in self.viewer.layers:  # or choosing another photo would bring its old model back
            if has_state(layer):
                state_of(layer).settings.update(detector=method, detector_model=str(path))

    def _recipe(self) -> tuple[str, ModelSource, str]:
        method = self.method.value
        return method, self.settings.source(DETECTORS[method]), self.settings.device.value

    def _strokes(self, source: Any) -> Any:
        return None if source is None else layers.output(self.viewer, source, roles.STROKES)

    def _submit(self, source: Any, earlier: _Outcome | None) -> None:
        layer, recipe = self._strokes(source), self._recipe()
        fits = layer is not None and layer.data.shape == layers.finest(source).shape[:2]
        before, strokes = self._used_strokes, np.array(layer.data) if fits else None
        self._used_strokes = strokes
        mask = layers.output(self.viewer, source, roles.MASK)
        editable = mask is not None and edits.is_editable(mask)
        if strokes is not None and editable and mask.data.shape == strokes.shape:
            # A new stroke outranks an older edit of the mask under it.
            known = before is not None and before.shape == strokes.shape
            changed = np.flatnonzero(strokes != (before if known else UNMARKED))
            fresh = changed[strokes.flat[changed] != UNMARKED]
            edits.yield_to_strokes(mask, fresh, strokes)
        reusable = earlier if earlier and earlier.recipe == recipe else None
        self.submit(source, _detect(layers.finest(source), recipe, strokes, reusable), self._show)

    def _layers_changed(self, _: Any = None) -> None:
        super()._layers_changed()
        self._watch_strokes()

    def _watch_strokes(self) -> None:
        if not self.runner.alive:
            return
        layer = self._strokes(self.source())
        if self._watcher.watch([layer]):
            self._used_strokes = None if layer is None else np.array(layer.data)

    def _strokes_touched(self) -> None:
        layer, used = self._strokes(self.source()), self._used_strokes
        if layer is not None and (used is None or not np.array_equal(layer.data, used)):
            self.attempt(lambda source: self._submit(source, self.earlier(source)))

    def _show(self, source: Any, outcome: _Outcome) -> None:
        self.keep(source, outcome)
        found, strokes = outcome.found, self._strokes(source)
        painting = strokes is not None and self.viewer.layers.selection.active == strokes
        wanted, shown = self.show_probability.value, layers.output(self.viewer, source, PROBABILITY)
        if wanted and (shown is None or shown.data is not found.probability):
            style = {"colormap": "viridis", "contrast_limits": (0, 1)}
            shown = outputs.show_image(self.viewer, source, PROBABILITY, found.probability, **style)
        if shown is not None:
            shown.visible = wanted
        sensitivity = float(state_of(source).settings["sensitivity"])
        mask = show_detection(
            self, source, found if sensitivity == 0.5 else found.with_sensitivity(sensitivity)
        )
        screen.stack_on_top(self.viewer, [mask, strokes])
        if painting and self.viewer.layers.selection.active != strokes:
            self.viewer.layers.selection.active = strokes

    def _redraw(self) -> None:
        source = self.source()
        if source is not None:
            self.store_settings(source)
        if earlier := self.earlier(source):
            self._show(source, earlier)

    def _all_frames(self, source: Any) -> None:
        (method, model, device), sensitivity = self._recipe(), self.sensitivity.value
        loaded = resolve(model)

        def mask(frame: np.ndarray) -> np.ndarray:
            return api.detect(frame, method, loaded, None, device, sensitivity=sensitivity).mask

        frames.show_all(self.viewer, source, mask, roles.MASK)

    def _discard_edits(self, source: Any) -> None:
        if (mask := layers.output(self.viewer, source, roles.MASK)) and edits.is_editable(mask):
            edits.discard(mask)

    def save_work(self, source: Any, path: Path) -> None:
        self.store_settings(source)
        wanted = {
            origins.identity(layer) for layer in (source, *layers.outputs(self.viewer, source))
        }
        chosen = [layer for layer in self.viewer.layers if origins.identity(layer) in wanted]
        copies = list(map(saved_work.snapshot, chosen))
        self.save(path, lambda: saved_work.write_layers(str(path), copies))

    def _ask_to_save(self, source: Any) -> None:
        if path := self.ask_where_to_save("Save work", source.name, ".shadow"):
            self.save_work(source, path)
