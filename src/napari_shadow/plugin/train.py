"""The Train model widget."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import napari
import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, ComboBox, FileEdit, PushButton, SpinBox

from napari_shadow.core.learning.search import Trial
from napari_shadow.core.masks import SHADOW, UNMARKED, as_strokes
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.training.examples import (
    EXACT_REGIONS,
    MOST_REGIONS,
    Example,
    TrainingSettings,
    as_example,
)
from napari_shadow.io.datasets import Examples, list_dataset
from napari_shadow.io.files import naming
from napari_shadow.io.models import Model
from napari_shadow.plugin import layers, roles
from napari_shadow.plugin.controls import FORM_CHOICES, device_choice
from napari_shadow.plugin.dock import Dock
from napari_shadow.plugin.search_plot import SearchPlot
from napari_shadow.validation import Check, train_and_check

PLOT_INTERVAL = 1.0  # seconds
OpenPhoto = tuple[str, Any, np.ndarray]  # its name, its data and its labels


def _from_layers(photos: list[OpenPhoto], only_strokes: bool) -> list[Example]:
    examples = []
    for name, data, labels in photos:
        with naming(name):
            example = as_example(data, labels == SHADOW if only_strokes else labels != 0)
            if only_strokes:
                example = replace(example, known=as_strokes(labels, labels.shape) != UNMARKED)
        examples.append(example)
    return examples


def _train(
    labels: Path | list[OpenPhoto],
    only_strokes: bool,
    method: str,
    settings: TrainingSettings,
    device: str,
) -> Work[Check | None]:
    yield Progress("Reading the photos", 0)
    examples: Sequence[Example] = (
        Examples(list_dataset(labels))
        if isinstance(labels, Path)
        else _from_layers(labels, only_strokes)
    )
    return (yield from train_and_check(examples, method, settings, device))


class TrainWidget(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Train", "Fit a model, then check it on photos left out")
        self.labels_from = ComboBox(
            label="Learn from",
            choices=[
                ("Masks of the open photos", roles.MASK),
                ("Their strokes alone", roles.STROKES),
                ("A data-set folder", "folder"),
            ],
            tooltip="A mask counts as right everywhere; strokes count only where painted",
        )
        self.folder = FileEdit(
            label="Folder",
            mode=FileDialogMode.EXISTING_DIRECTORY,
            tooltip="It holds images and masks, matched by name",
        )
        self.method = ComboBox(
            label="Model",
            choices=[("Adapt the bundled one", "deep"), ("LooKOP, from scratch", "lookop-mrf")],
            tooltip="Adapting takes seconds and a few photos; LooKOP, a minute and dozens",
        )
        self.form = ComboBox(
            label="LooKOP form", choices=FORM_CHOICES, tooltip="The extended form is more accurate"
        )
        self.steps = SpinBox(
            label="Search steps",
            value=TrainingSettings.steps,
            min=1,
            max=10_000,
            tooltip="Of LooKOP's kernel search",
        )
        self.regions = SpinBox(
            label="Search regions",
            value=TrainingSettings.regions,
            min=10,
            max=MOST_REGIONS,
            step=500,
            tooltip="How many regions score each kernel. More is steadier, and slower",
        )
        self.fast = CheckBox(
            text="Fast search",
            tooltip=f"Score kernels on a low-rank fit, as always above {EXACT_REGIONS} regions",
        )
        self.device = device_choice()
        self.save_button = PushButton(
            text="Save and use…",
            enabled=False,
            tooltip="Write a .shadowmodel, and switch Detect shadows to it",
        )
        self.plot = SearchPlot()
        self.model: Model | None = None
        self.history: list[Trial] = []
        self._plotted = 0.0
        self._searching = False
        self._enough = Event()
        self.lay_out(
            [self.labels_from, self.folder, self.method],
            [self.form, self.steps, self.regions, self.fast, self.device],
            [self.plot],
            [self.save_button],
        )
        self.plot.hide()
        self.runner.on_progress = self._progress
        self.runner.on_busy = lambda busy: setattr(self.run_button, "enabled", not busy)
        self.runner.cancel_button.clicked.disconnect()
        self.runner.cancel_button.clicked.connect(self.cancel)
        self.runner.cancel_button.tooltip = (
            "Stop. Once the search has begun, its best kernel is kept"
        )
        self.folder.changed.connect(lambda: setattr(self.labels_from, "value", "folder"))
        self.save_button.clicked.connect(lambda: self.guarded(self._ask_to_save))

    def run(self) -> None:
        self.guarded(self._begin)

    def _begin(self) -> None:
        if self.runner.busy:
            return  # the button is off, since a second model would replace the first
        role = self.labels_from.value
        labels = self.folder.value.expanduser() if role == "folder" else self._open_photos(role)  # type: ignore[union-attr]
        if not labels:
            self.runner.say("No open photo is labelled yet; use Detect shadows on a few first.")
            return
        self._enough, self.history = Event(), []
        self.plot.hide()
        settings = TrainingSettings(
            self.form.value,
            self.steps.value,
            self.regions.value,
            exact=False if self.fast.value else None,
            enough=self._enough.is_set,
        )
        work = _train(labels, role == roles.STROKES, self.method.value, settings, self.device.value)
        self.runner.start(work, self._report)

    def cancel(self) -> None:
        if self._searching and not self._enough.is_set():
            self._enough.set()
        else:
            self.runner.cancel()

    def _open_photos(self, role: str) -> list[OpenPhoto]:
        found = ((photo, layers.output(self.viewer, photo, role)) for photo in self.viewer.layers)
        return [
            (photo.name, layers.finest(photo), np.array(labels.data))
            for photo, labels in found
            if labels is not None and (role == roles.MASK or labels.data.any())
        ]

    def _progress(self, progress: Progress) -> None:
        was_searching, self._searching = self._searching, isinstance(progress.detail, Trial)
        if isinstance(progress.detail, Trial):
            self.history.append(progress.detail)
        if was_searching and (
            not self._searching or time.monotonic() > self._plotted + PLOT_INTERVAL
        ):
            self._plotted = time.monotonic()
            self.plot.show()
            self.plot.present(self.history)
        if isinstance(progress.detail, Model):
            self.model, self.save_button.enabled = progress.detail, True

    def _report(self, check: Check | None) -> None:
        assert self.model
        trained = f"Trained on {self.model.photos} photo{'s' * (self.model.photos > 1)}."
        if check is None:
            self.runner.say(f"{trained} Label more photos to learn whether it helped.")
            return
        self.runner.say(f"{trained} {check}")

    def save_and_use(self, path: Path) -> None:
        model = self.model
        assert model
        self.save(path, lambda: model.save(path), lambda: self._use(path, model.method))

    def _use(self, path: Path, method: str) -> None:
        if window := getattr(self.viewer, "window", None):
            window.add_plugin_dock_widget("napari-shadow", "Detect shadows")
            for widget in window.dock_widgets.values():
                if isinstance(widget, Dock):
                    widget.use_model(path, method)

    def _ask_to_save(self) -> None:
        if path := self.ask_where_to_save("Save the model", "site", ".shadowmodel"):
            self.save_and_use(path)
