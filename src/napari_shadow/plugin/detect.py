"""The Detect shadows widget."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, PushButton

from napari_shadow.core.detection.result import (
    WARNINGS,
    Detection,
    marked_share,
)
from napari_shadow.core.masks import LIT, SHADOW, UNMARKED
from napari_shadow.core.methods import DETECTORS
from napari_shadow.plugin import (
    canvas,
    edits,
    frames,
    keys,
    layers,
    outputs,
    roles,
    saved_work,
    saving,
    screen,
)
from napari_shadow.plugin.album import Visit
from napari_shadow.plugin.controls import ModelSettings, method_choice, row, tool_button
from napari_shadow.plugin.detecting import Detected, detect
from napari_shadow.plugin.large import actions as large
from napari_shadow.plugin.panel import Panel
from napari_shadow.plugin.runner import write
from napari_shadow.plugin.sliders import sensitivity_slider
from napari_shadow.plugin.state import has_state, state_of
from napari_shadow.plugin.watcher import PaintWatcher
from napari_shadow.plugin.workspace import Step

if TYPE_CHECKING:
    from napari_shadow.io.models import ModelSource

KEYS = {SHADOW: "Q", LIT: "W"}
HINTS = {
    SHADOW: "Dab on a shadow that was missed.",
    LIT: "Dab on what is wrongly marked.",
}
VERDICT = "detector's verdict"  # a setting, so that reopened work still carries the warning
DESCRIBE_DELAY_MS = 150


def show_detection(panel: Panel, source: Any, found: Detection) -> Any:
    """Update the photo's mask layer, and say how much of the photo it now covers."""
    layer = outputs.show_mask(panel.viewer, source, found.mask, found.judgement.removal_zone)
    state = state_of(source)
    state.settings[VERDICT], state.valid = found.status, found.valid
    panel.runner.say(_describe(source, layer))
    return layer


def _describe(source: Any, mask: Any) -> str:
    state, pixels = state_of(source), layers.finest(source)
    has_alpha = isinstance(pixels, np.ndarray) and pixels.shape[2:] == (4,)
    valid = pixels[..., 3] if state.valid is None and has_alpha else state.valid
    fraction = marked_share(np.asarray(mask.data), valid)
    covers = f"Shadow covers {fraction:.1%} of the photo." if fraction else "No shadow was found."
    return " ".join(filter(None, [covers, WARNINGS.get(state.settings.get(VERDICT, ""))]))


class DetectWidget(Panel):
    takes_large_pictures = True

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Detect shadows", "Make a mask. Your edits to it are kept")
        self.method = method_choice(DETECTORS)
        self.sensitivity = sensitivity_slider()
        self.show_probability = CheckBox(
            text="Show probability", tooltip="Add a layer with each pixel's chance of being shadow"
        )
        self.brushes = {
            mark: tool_button(name, f"Dab what is {name.lower()}. Things like it change too")
            for mark, name in ((SHADOW, "Shadow"), (LIT, "Not shadow"))
        }
        self.save_button = saving.result_button(self, roles.MASK)
        self.work_button = PushButton(
            text="Save work…", tooltip="Save this photo and its layers as a .shadow file"
        )
        self.discard_button = PushButton(
            text="Discard my edits",
            tooltip="Drop your strokes, and what you painted on the mask",
        )
        self.all_frames = self.frames_button(self._all_frames)
        self.settings = ModelSettings()
        self._used_strokes: np.ndarray | None = None
        self._watcher = PaintWatcher(self.native, self._strokes_touched, 0)
        self._mask_watcher = PaintWatcher(self.native, self._mask_touched, DESCRIBE_DELAY_MS)
        self._description = ""
        self.guide({Step.DETECT: self.run_button, Step.SAVE: self.save_button})
        self.remember(detector=self.method, sensitivity=self.sensitivity)
        self.remember(detector_form=self.settings.form, detector_model=self.settings.file.line_edit)
        self.lay_out(
            [self.method, self.sensitivity],
            [*self.settings.widgets, self.all_frames],
            [row(*self.brushes.values()), row(self.show_probability, self.discard_button)],
            [self.save_button, self.work_button],
        )
        self.sensitivity.changed.connect(self._redraw)
        self.show_probability.changed.connect(self._toggle_probability)
        self.discard_button.clicked.connect(lambda: self.attempt(self._discard_edits))
        self.work_button.clicked.connect(lambda: self.attempt(self._ask_to_save))
        for mark, button in self.brushes.items():
            button.clicked.connect(lambda _=None, mark=mark: self._toggle_brush(mark))
            if keys.bind_if_free(napari_viewer, KEYS[mark], partial(self.take_brush, mark)):
                button.text += f" ({KEYS[mark]})"

    def start(self, source: Any) -> None:
        if not self._preview(source):
            self._submit(source, None)

    def _chosen(self) -> dict[str, Any]:
        """This widget's share of the Choices."""
        method, model, device = self._setup()
        chosen = {"detector": method, "model": model and str(model), "device": device}
        return chosen | {"sensitivity": self.sensitivity.value}

    def _preview(self, source: Any) -> bool:
        """False unless the picture is too large for one view."""
        return large.show(self, source, roles.MASK, **self._chosen())

    def arrived(self, visit: Visit | None) -> None:
        if self.on_screen(self.source(), roles.MASK) is None or (visit and visit.was_interrupted):
            self.resume(self.start)

    def photo_changed(self) -> None:
        self._description = ""
        self._watch_strokes()

    def refresh(self) -> None:
        super().refresh()
        if large.take_due(self.source(), roles.MASK):
            self.resume(self.start)
        in_hand = self._brush_in_hand()
        for mark, button in self.brushes.items():
            button.native.setChecked(mark == in_hand)
        write(self.hint, HINTS.get(in_hand, ""))
        if self._mask_watcher.watch([self.output(self.source(), roles.MASK)]):
            self._mask_watcher.call_soon()

    def _brush_in_hand(self) -> int:
        layer = self.on_screen(self.source(), roles.STROKES)
        is_active = layer is not None and layer is self.viewer.layers.selection.active
        return layer.selected_label if is_active and layer.mode == "paint" else UNMARKED

    def _toggle_brush(self, mark: int) -> None:
        if self._brush_in_hand() == mark:
            screen.put_tool_down(self.viewer)
        else:
            self.take_brush(mark)
        self.workspace.refresh_soon()

    def _mask_touched(self) -> None:
        """The status follows the mask, whatever changed it."""
        source = self.source()
        if (mask := self.output(source, roles.MASK)) is not None and not self.runner.busy:
            outputs.style_mask(self.viewer, source)
            if (description := _describe(source, mask)) != self._description:
                self._description = description
                self.tell(source, description)

    def take_brush(self, mark: int) -> None:
        def take(source: Any) -> None:
            canvas.take_keys(self.native)
            if self._preview(source):
                large.take_brush(source, mark)
                return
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

    def _setup(self) -> tuple[str, ModelSource, str]:
        method = self.method.value
        return method, self.settings.source(DETECTORS[method]), self.settings.device.value

    def _strokes(self, source: Any) -> Any:
        return self.output(source, roles.STROKES)

    def _submit(self, source: Any, earlier: Detected | None) -> None:
        layer, setup = self._strokes(source), self._setup()
        fits = layer is not None and layer.data.shape == layers.finest(source).shape[:2]
        before, strokes = self._used_strokes, np.array(layer.data) if fits else None
        self._used_strokes, state_of(source).is_saved = strokes, False
        mask = layers.output(self.viewer, source, roles.MASK)
        editable = mask is not None and edits.is_editable(mask)
        if strokes is not None and editable and mask.data.shape == strokes.shape:
            # A new stroke outranks an older edit of the mask under it.
            known = before is not None and before.shape == strokes.shape
            changed = np.flatnonzero(strokes != (before if known else UNMARKED))
            fresh = changed[strokes.flat[changed] != UNMARKED]
            edits.yield_to_strokes(mask, fresh, strokes)
        reusable = earlier if earlier and earlier.setup == setup else None
        read = partial(self.photo_maker(source), layers.finest(source))
        self.submit(source, detect(read, setup, strokes, reusable), self._show)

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

    def _show(self, source: Any, outcome: Detected) -> None:
        self.keep(source, outcome)
        found, strokes = outcome.found, self._strokes(source)
        wanted, shown = (
            self.show_probability.value,
            layers.output(self.viewer, source, roles.PROBABILITY),
        )
        if wanted and (shown is None or shown.data is not found.probability):
            style = {"colormap": "viridis", "contrast_limits": (0, 1)}
            shown = outputs.show_image(
                self.viewer, source, roles.PROBABILITY, found.probability, **style
            )
        screen.set_visible(shown, wanted)
        sensitivity = float(state_of(source).settings["sensitivity"])
        mask = show_detection(
            self, source, found if sensitivity == 0.5 else found.with_sensitivity(sensitivity)
        )
        screen.stack_on_top(self.viewer, [shown if wanted else None, mask, strokes])
        self._description = _describe(source, mask)

    def _toggle_probability(self, is_wanted: bool) -> None:
        if is_wanted and large.is_large(self.viewer, self.source()):
            self.show_probability.value = False
            self.runner.say(large.unavailable("The probability"))
        elif is_wanted:
            self._redraw()
        else:
            screen.set_visible(self.output(self.source(), roles.PROBABILITY), False)

    def _redraw(self) -> None:
        source = self.source()
        if earlier := self.earlier(source):
            self.store_settings(source)
            state_of(source).is_saved = False
            self._show(source, earlier)
        elif self.output(source, roles.MASK) is not None or large.follower_of(source):
            self.run()  # the analysis is kept only for the photo that was worked on last
        elif source is not None and self.runner.busy:
            self.store_settings(source)

    def _all_frames(self, source: Any) -> None:
        from napari_shadow.engine.choices import Choices

        frames.show_all(self.viewer, source, Choices(**self._chosen()))

    def _discard_edits(self, source: Any) -> None:
        large.discard_paint(source)
        if (mask := self.output(source, roles.MASK)) and edits.is_editable(mask):
            edits.discard(mask)
        if (strokes := self._strokes(source)) is not None and strokes.data.any():
            strokes.data_setitem(np.divmod(np.flatnonzero(strokes.data), strokes.data.shape[1]), 0)

    def save_work(self, source: Any, path: Path) -> None:
        """A frame is saved without its stack, but a photo of many bands with all of them."""
        self.store_settings(source)
        wanted = [source, *layers.outputs(self.viewer, source)]
        if (frame := source.metadata.get(frames.KEY)) and frame.stack.bands and not frame.index:
            wanted.append(frames.whole_of(self.viewer, source))
        wipe = self.output(source, roles.BEFORE)
        copies = [
            saved_work.snapshot(x) for x in self.viewer.layers if x in wanted and x is not wipe
        ]
        self.save(path, lambda: saved_work.write_layers(path, copies))

    def _ask_to_save(self, source: Any) -> None:
        if path := self.ask_where_to_save("Save work", source.name, ".shadow"):
            self.save_work(source, path)
