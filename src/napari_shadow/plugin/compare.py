"""The Compare detectors widget."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Label, PushButton, Select
from napari.layers import Labels
from qtpy.QtGui import QImage
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_shadow.comparison import contenders, panels
from napari_shadow.comparison.contenders import Case, Contender
from napari_shadow.comparison.evaluation import badness, evaluate, read_case
from napari_shadow.comparison.panels import Legend
from napari_shadow.core.devices import choose_device
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_mask
from napari_shadow.core.methods import DETECTORS, REMOVERS
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.training.examples import as_twin
from napari_shadow.io.datasets import Entry, list_dataset
from napari_shadow.io.models import load_model
from napari_shadow.io.photos import PhotoFile, write_photo
from napari_shadow.plugin import layers, origins, roles
from napari_shadow.plugin.controls import row
from napari_shadow.plugin.grid import Grid
from napari_shadow.plugin.panel import Panel

NONE = "none"
PANEL_PIXELS = 6_000_000
Pick = tuple[str, str]  # "method" and its name, "model" and its path, or "layer" and its id


@dataclass(frozen=True)
class _Shown:
    panels: list[panels.Panel]
    legend: Legend
    message: str


def _compare(
    read: Callable[[], Case], build: Callable[[], list[Contender]], title: str, warmed: set[str]
) -> Work[_Shown]:
    yield Progress("Reading the photo", 0)
    case, running, outcomes = read(), build(), {}
    yield Progress("", 0, choose_device("auto", math.prod(case.photo.shape)))
    for done, contender in enumerate(running):
        yield Progress(f"Running {contender.name}", done / len(running))
        if contender.name not in warmed:
            contender.warm_up()
            warmed.add(contender.name)
        outcomes[contender.name] = contender.attempt(case)
    problems = [f"{name}: {o.problem}" for name, o in outcomes.items() if o.problem]
    return _Shown(*panels.make_panels(case, outcomes, PANEL_PIXELS), " ".join([title, *problems]))


def _worst_first(entries: list[Entry], build: Callable[[], list[Contender]]) -> Work[list[Entry]]:
    ranks: dict[str, float] = {}
    yield from evaluate(
        entries, build(), visit=lambda e, _, found: ranks.update({e.name: badness(found)})
    )
    return sorted(entries, key=lambda entry: -ranks.get(entry.name, 0))


class CompareWidget(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Compare", "Show the chosen methods side by side")
        self._models: list[Path] = []
        self.picks = Select(
            label="Compare",
            choices=self._pick_choices,
            tooltip="Methods, saved models and mask layers",
        )
        self.picks.native.setSelectionMode(self.picks.native.SelectionMode.MultiSelection)
        self.picks.value = [("method", name) for name in DETECTORS]
        self.truth = ComboBox(
            label="True mask",
            choices=lambda _: self._optional(self._mask_layers()),
            tooltip="With one, panels show errors; without, where the detectors disagree",
        )
        self.free = ComboBox(
            label="Shadow-free",
            choices=lambda _: self._optional(self._other_photos()),
            tooltip="The same scene without its shadow, for the removers' error maps",
        )
        self.model_button = PushButton(
            text="Add a saved model…", tooltip="Put a .shadowmodel in the list"
        )
        self.dataset_button = PushButton(text="Data set…", tooltip="Step through a labelled folder")
        self.previous_button = PushButton(text="◀", tooltip="The data set's previous photo")
        self.next_button = PushButton(text="▶", tooltip="The data set's next photo")
        self.worst_first = CheckBox(
            text="Worst first", tooltip="Score the whole set, and order it by error"
        )
        self.save_button = PushButton(
            text="Save screenshot…", tooltip="The panels as zoomed, with labels"
        )
        self.copy_button = PushButton(text="Copy", tooltip="The same figure, to the clipboard")
        self.leave_button = PushButton(text="Leave", tooltip="Restore your layers and your view")
        self.legend = Label()
        self.grid = Grid(napari_viewer)
        self._shown: _Shown | None = None
        self._entries: list[Entry] = []
        self._notes: list[str] = []
        self._warmed: set[str] = set()
        self._place = 0
        browsing = row(
            self.dataset_button, self.previous_button, self.next_button, self.worst_first
        )
        exporting = row(self.save_button, self.copy_button, self.leave_button)
        self.lay_out(
            [self.picks, self.truth, self.free],
            [self.model_button],
            [browsing, exporting, self.legend],
        )
        actions: dict[Any, Callable[[], object]] = {
            self.model_button.clicked: self._ask_for_model,
            self.dataset_button.clicked: self._ask_for_dataset,
            self.previous_button.clicked: lambda: self.step(-1),
            self.next_button.clicked: lambda: self.step(1),
            self.worst_first.changed: self._order,
            self.save_button.clicked: self._ask_to_save,
            self.copy_button.clicked: self._copy,
            self.leave_button.clicked: self.leave,
        }
        for signal, action in actions.items():
            signal.connect(lambda _=None, action=action: self.guarded(action))
        self.photo.changed.connect(self._photo_changed)

    def _mask_layers(self) -> list[Any]:
        def is_mask(layer: Any) -> bool:
            origin = origins.origin(layer)
            if origin:
                is_own = (origin.source, origin.role) == (self.source_id(), roles.MASK)
                return is_own and not origin.stale
            return isinstance(layer, Labels) or (layer in self._other_photos() and not layer.rgb)

        return list(filter(is_mask, self.viewer.layers))

    def _other_photos(self) -> list[Any]:
        return [
            x
            for x in self.viewer.layers
            if layers.is_photo(x) and origins.identity(x) != self.photo.value
        ]

    def _optional(self, found: list[Any]) -> list[tuple[str, str]]:
        return [("None", NONE), *((layer.name, origins.identity(layer)) for layer in found)]

    def _pick_choices(self, _: Any = None) -> list[tuple[str, Pick]]:
        return [
            *((name, ("method", name)) for name in DETECTORS),
            *((f"{name} (remover)", ("method", name)) for name in REMOVERS),
            *((f"{path.stem} (model)", ("model", str(path))) for path in self._models),
            *((f"{x.name} (layer)", ("layer", origins.identity(x))) for x in self._mask_layers()),
        ]

    def _photo_changed(self) -> None:
        self.reset_choices()
        self.truth.value = self.free.value = NONE

    def _follow_selection(self, _: Any = None) -> None:
        if not self._shown:  # panels coming and going move the selection
            super()._follow_selection()

    def _builder(self, *, with_layers: bool) -> Callable[[], list[Contender]]:
        """Reads the widget now, and loads the models later, off the GUI thread."""
        picks = [pick for pick in self.picks.value if with_layers or pick[0] != "layer"]
        if not picks:
            raise ShadowError("Choose something to compare.")
        found = {key: layers.find(self.viewer, key) for kind, key in picks if kind == "layer"}
        masks = {key: (layer.name, layers.mask_values(layer)) for key, layer in found.items()}

        def contender(kind: str, key: str) -> Contender:
            if kind == "layer":
                return contenders.from_arrays(masks[key][0], False, lambda _: masks[key][1])
            if kind == "model":
                model = load_model(Path(key))
                return contenders.from_method(model.method, model, name=Path(key).stem)
            return contenders.from_method(key)

        return lambda: contenders.with_distinct_names([contender(*pick) for pick in picks])

    def start(self, source: Any) -> None:
        self.reset_choices()  # which drops a mask of the photo's earlier pixels
        truth, free = (layers.find(self.viewer, box.value) for box in (self.truth, self.free))
        data = layers.finest(source)
        mask = None if truth is None else layers.mask_values(truth)
        twin = None if free is None else layers.finest(free)

        def read() -> Case:
            photo = as_photo(data)
            return Case(
                photo,
                None if mask is None else as_mask(mask, photo.shape),
                None if twin is None else as_twin(twin, photo),
            )

        work = _compare(read, self._builder(with_layers=True), f"{source.name}.", self._warmed)
        self.submit(source, work, lambda _, shown: self._show(shown))

    def run(self) -> None:
        if self._entries:
            self.guarded(lambda: self.step(0))
        else:
            super().run()

    def open_dataset(self, folder: Path) -> None:
        self._notes = []
        self._entries = list_dataset(folder, self._notes.append)
        self._order()

    def _order(self) -> None:
        def begin(entries: list[Entry]) -> None:
            self._entries, self._place = entries, 0
            self.step(0)

        if self._entries and self.worst_first.value:
            self.runner.start(_worst_first(self._entries, self._builder(with_layers=False)), begin)
        elif self._entries:
            begin(sorted(self._entries, key=lambda entry: entry.image))

    def step(self, by: int) -> None:
        if not self._entries:
            raise ShadowError("Open a data set first.")
        self._place = (self._place + by) % len(self._entries)
        entry = self._entries[self._place]
        notes, self._notes = [textwrap.shorten(note, 300) for note in self._notes], []
        title = " ".join(
            [f"{entry.image.name}, {self._place + 1} of {len(self._entries)}.", *notes]
        )
        self.runner.start(
            _compare(
                lambda: read_case(entry), self._builder(with_layers=False), title, self._warmed
            ),
            self._show,
        )

    def _show(self, shown: _Shown) -> None:
        self._shown = shown
        self.grid.show(shown.panels)
        keys = (
            f'<span style="color: rgb{c}">■</span> {escape(text)}'
            for text, c in shown.legend.items()
        )
        self.legend.value = "<br>".join(keys)
        self.runner.say(shown.message)

    def leave(self) -> None:
        self.runner.cancel()
        self.grid.leave()
        self._shown, self._entries, self.legend.value = None, [], ""
        self.runner.say("")

    def figure(self) -> np.ndarray:
        if self._shown is None:
            raise ShadowError("Compare something first.")
        return panels.compose(self.grid.in_view(self._shown.panels), self._shown.legend)

    def use_model(self, path: Path, method: str = "") -> None:
        if path not in self._models:
            self._models.append(path)
        chosen = self.picks.value
        self.picks.reset_choices()
        self.picks.value = list({*chosen, ("model", str(path))})

    def _copy(self) -> None:
        figure = self.figure()
        height, width = figure.shape[:2]
        image = QImage(figure.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
        QApplication.clipboard().setImage(image.copy())
        self.runner.say("Copied the figure.")

    def _ask_to_save(self) -> None:
        figure = self.figure()
        if path := self.ask_where_to_save("Save the figure", "comparison", ".png"):
            self.save(path, lambda: write_photo(path, PhotoFile(figure)))

    def _ask_for_model(self) -> None:
        if name := QFileDialog.getOpenFileName(self.native, "Add a model", "", "*.shadowmodel")[0]:
            self.use_model(Path(name))

    def _ask_for_dataset(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.native, "Open a data set"):
            self.open_dataset(Path(name))
