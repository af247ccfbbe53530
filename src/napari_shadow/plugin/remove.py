"""The Remove shadows widget."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, FloatSlider, PushButton
from napari.layers import Image, Labels, Points

from napari_shadow import api, jobs
from napari_shadow.core.detection.result import LEFT_ALONE, WARNINGS
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.methods import REMOVERS
from napari_shadow.core.removal.lighting import STRONGEST, Adjustment
from napari_shadow.io.models import resolve
from napari_shadow.io.photo_file import PhotoFile, upright
from napari_shadow.io.photos import fraction_pixels, write_photo
from napari_shadow.plugin import (
    edits,
    frames,
    layers,
    matte,
    origins,
    outputs,
    photo_layers,
    roles,
    saved_work,
    screen,
)
from napari_shadow.plugin.controls import ModelSettings, method_choice, row
from napari_shadow.plugin.panel import Panel
from napari_shadow.plugin.relighting import Choice, Outcome, estimate, relight
from napari_shadow.plugin.watcher import PaintWatcher

AUTOMATIC = "automatic"
PICKS = "picks"
PREVIEW_DELAY_MS = 120


class RemoveWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Remove shadows", "Relight the photo, into a new layer")
        self.mask = ComboBox(
            label="Mask",
            choices=self._mask_choices,
            tooltip="Automatic takes the cast shadows of this photo's mask, and all that you added "
            "to it. Choose the mask itself to relight all of its shade",
        )
        self.mask.native.setMinimumWidth(60)
        self.method = method_choice(REMOVERS)
        self.strength = FloatSlider(
            label="Strength",
            value=1,
            min=0,
            max=STRONGEST,
            step=0.01,
            tooltip="0 leaves the shadow, and 1 removes it",
        )
        self.balance = FloatSlider(
            label="Warmth",
            value=0,
            min=-1,
            max=1,
            step=0.01,
            tooltip="The colour balance of the restored light, from cool to warm",
        )
        self.tint = FloatSlider(
            label="Tint",
            value=0,
            min=-1,
            max=1,
            step=0.01,
            tooltip="The colour balance of the restored light, from green to magenta",
        )
        self.before = CheckBox(text="Show before", tooltip="Flip between the photo and the result")
        self.live = CheckBox(text="Live preview", tooltip="Update the result as you edit the mask")
        self.pick = CheckBox(text="Pick shadows", tooltip="Remove only the shadows that you click")
        self.show_matte = CheckBox(
            text="Show matte",
            tooltip="Add the soft matte as a layer. Paint on it with labels from 0 to 100%",
        )
        self.save_button = PushButton(text="Save matte…", tooltip="Write the matte as a 16-bit PNG")
        self.all_frames = self.frames_button(self._all_frames)
        self.settings = ModelSettings()
        self._estimating = False
        self._used: np.ndarray | None = None
        self._watcher = PaintWatcher(self.native, self._preview, PREVIEW_DELAY_MS)
        self.remember(
            remover=self.method, strength=self.strength, balance=self.balance, tint=self.tint
        )
        self.remember(remover_form=self.settings.form, remover_model=self.settings.file.line_edit)
        self.lay_out(
            [self.mask, self.method, self.strength, self.balance, self.tint],
            [*self.settings.widgets, self.save_button, self.all_frames],
            [row(self.before, self.live), row(self.pick, self.show_matte)],
        )
        self.photo.changed.connect(self._forget_mask)
        for slider in (self.strength, self.balance, self.tint):
            slider.changed.connect(self._readjust)
        self.show_matte.changed.connect(self._toggle_matte)
        self.before.changed.connect(self._toggle_before)
        self.live.changed.connect(self._toggle_live)
        self.pick.changed.connect(self._toggle_picking)
        self.save_button.clicked.connect(lambda: self.attempt(self._ask_to_save_matte))

    def start(self, source: Any) -> None:
        choice, method = self._choice(source), self.method.value
        model, device = self.settings.source(REMOVERS[method]), self.settings.device.value
        self._used, self._estimating = choice.given, True
        photo = frames.with_all_bands(source)
        work = estimate(photo, choice, method, model, device, self._adjustment())
        self.submit(source, work, self._show)

    def _choice(self, source: Any) -> Choice:
        if self.mask.value == AUTOMATIC and not REMOVERS[self.method.value].needs_mask:
            return Choice()
        layer = self._mask_layer(source)
        choice = Choice(None if layer is None else self._read(layer), self._points(source))
        origin = None if layer is None else origins.origin(layer)
        is_automatic = self.mask.value == AUTOMATIC and origin and edits.is_editable(layer)
        if not (is_automatic and origin and origin.removal_zone is not None):
            return choice
        strokes = layers.output(self.viewer, source, roles.STROKES)
        return replace(
            choice,
            zone=origin.removal_zone,
            painted=edits.edited(layer.data, origin),
            strokes=None if strokes is None else np.array(strokes.data),
        )

    def _all_frames(self, source: Any) -> None:
        method, choices = self.method.value, asdict(self._adjustment())
        model, device = resolve(self.settings.source(REMOVERS[method])), self.settings.device.value

        def clean(frame: np.ndarray) -> np.ndarray:
            return api.remove(frame, None, method, model, device, **choices)

        frames.show_all(self.viewer, source, clean, roles.RESULT)

    def _adjustment(self) -> Adjustment:
        return Adjustment(self.strength.value, self.balance.value, self.tint.value)

    def _mask_choices(self, _: Any = None) -> list[tuple[str, str]]:
        def fits(layer: Any) -> bool:
            origin = origins.origin(layer)
            if origin:
                return origin.source == self.source_id() and origin.role in (
                    roles.MASK,
                    matte.ROLE,
                )
            is_grey = isinstance(layer, Image) and not layer.rgb
            return (is_grey or isinstance(layer, Labels)) and origins.identity(
                layer
            ) != self.photo.value

        masks = filter(fits, reversed(list(self.viewer.layers)))
        return [("Automatic", AUTOMATIC), *((m.name, origins.identity(m)) for m in masks)]

    def _forget_mask(self) -> None:
        """A mask chosen for one photo is never applied to the next."""
        self.mask.reset_choices()
        self.mask.value = AUTOMATIC

    def _mask_layer(self, source: Any) -> Any:
        if self.mask.value != AUTOMATIC:
            chosen = layers.find(self.viewer, self.mask.value)
            origin = None if chosen is None else origins.origin(chosen)
            if not (origin and origin.stale):
                return chosen
        soft = layers.output(self.viewer, source, matte.ROLE)
        if soft is not None and self.show_matte.value and edits.is_edited(soft):
            return soft
        return layers.output(self.viewer, source, roles.MASK)

    def _read(self, layer: Any) -> np.ndarray:
        return matte.read_matte(layer) if matte.is_matte(layer) else layers.mask_values(layer)

    def _points(self, source: Any) -> np.ndarray | None:
        picks = layers.output(self.viewer, source, PICKS)
        return np.array(picks.data) if self.pick.value and picks is not None else None

    def _show(self, source: Any, outcome: Outcome) -> None:
        self.keep(source, replace(outcome, detected=None))
        self._estimating &= self.runner.has_waiting_job
        if outcome.detected is not None:
            zone = outcome.detected.judgement.removal_zone
            outputs.show_mask(self.viewer, source, outcome.detected.mask, zone)
        style = {"contrast_limits": source.contrast_limits, "gamma": source.gamma}
        assert outcome.pixels is not None
        bands = outcome.removal.photo.bands
        colours = outcome.pixels[..., list(bands)] if bands else outcome.pixels
        result = outputs.show_image(self.viewer, source, roles.RESULT, colours, **style)
        self.before.value = False
        if self.show_matte.value and not outcome.matte_is_given:
            matte.show_matte(self.viewer, source, outcome.matte)
        self._arrange(source, result)
        if bands:
            frames.show_all_bands(self.viewer, source, outcome.pixels)
        self.runner.say(self._summary(outcome))

    def _summary(self, outcome: Outcome) -> str:
        lines = ["Restored the light."] if outcome.has_shadow else []
        if outcome.leaves_shade:
            lines += [LEFT_ALONE, "To relight that too, pick it or choose the mask above."]
        if outcome.detected is not None and outcome.detected.status in WARNINGS:
            lines.append(WARNINGS[outcome.detected.status])
        idle = (
            "Click each shadow to remove." if self.pick.value else "There is no shadow to relight."
        )
        return " ".join(lines) or idle

    def _arrange(self, source: Any, result: Any) -> None:
        """The result covers the mask, unless the user is working on the mask."""
        mask = self._mask_layer(source)
        above = [
            mask if self.live.value else None,
            layers.output(self.viewer, source, matte.ROLE) if self.show_matte.value else None,
            layers.output(self.viewer, source, PICKS) if self.pick.value else None,
        ]
        own_mask = layers.output(self.viewer, source, roles.MASK)
        if own_mask is not None:
            own_mask.visible = self.live.value or self.pick.value
        screen.stack_on_top(self.viewer, [result, *above])
        self._watcher.watch([layer for layer in above[:2] if layer is not None and self.live.value])

    def _current(self) -> tuple[Any, Outcome | None]:
        """The chosen photo, and the last outcome if it was for that photo."""
        source = self.source()
        return source, self.earlier(source)

    def _readjust(self) -> None:
        source, latest = self._current()
        if latest and self._estimating:
            self.run()  # a job that is waiting would be replaced, and its mask lost
        elif latest:
            again = partial(relight, latest, adjustment=self._adjustment())
            work = jobs.on_device(self.settings.device.value, latest.removal.photo, again)
            self.submit(source, work, self._show)

    def _toggle_before(self) -> None:
        source = self.source()
        if source is not None and (result := layers.output(self.viewer, source, roles.RESULT)):
            result.visible = not self.before.value

    def _toggle_matte(self) -> None:
        source, latest = self._current()
        if self.show_matte.value and latest:
            self._show(source, latest)
        elif source is not None and (layer := layers.output(self.viewer, source, matte.ROLE)):
            layer.visible = self.show_matte.value

    def _toggle_live(self) -> None:
        if self.live.value:
            self.run()
        else:
            self._watcher.watch([])

    def _preview(self) -> None:
        source, latest = self._current()
        layer = self._mask_layer(source) if latest and self.live.value else None
        if layer is not None and not np.array_equal(self._read(layer), self._used):  # type: ignore[arg-type]
            self.run()

    def _toggle_picking(self) -> None:
        source = self.source()
        if source is None or source.ndim != 2:
            return
        picks = layers.output(self.viewer, source, PICKS)
        if picks is None and self.pick.value:
            size = max(layers.finest(source).shape[:2]) / 60
            picks = outputs.add_output(self.viewer, source, PICKS, Points, None, ndim=2, size=size)
            picks.events.data.connect(self._picks_changed)
        if picks is not None:
            picks.visible = self.pick.value
            if self.pick.value:
                self.viewer.layers.selection.active = picks
                picks.mode = "add"
        self.run()

    def _picks_changed(self, event: Any) -> None:
        if self.runner.alive and self.pick.value and str(event.action).endswith("ed"):
            self.run()

    def save_matte(self, path: Path) -> None:
        source, latest = self._current()
        if latest is None:
            raise ShadowError("Remove this photo's shadows first, which makes the matte.")
        layer = layers.output(self.viewer, source, matte.ROLE) if self.show_matte.value else None
        painted = None if layer is None else saved_work.snapshot(layer)
        turn = photo_layers.stored_orientation(source)

        def write() -> None:
            if painted:
                saved_work.write_mask(str(path), *painted[:2])
            else:
                write_photo(path, PhotoFile(upright(fraction_pixels(latest.matte), turn)))

        self.save(path, write)

    def _ask_to_save_matte(self, source: Any) -> None:
        if path := self.ask_where_to_save("Save the matte", f"{source.name} matte", ".png"):
            self.save_matte(path)

    def use_model(self, path: Path, method: str) -> None:
        self.settings.file.value = path
