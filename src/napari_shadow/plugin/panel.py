"""What the widgets share: choosing a photo, running on it, and folded settings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, FileEdit, LineEdit, PushButton, Widget
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import QFileDialog
from superqt import QCollapsible

from napari_shadow.core.devices import DEVICES
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.methods import Method
from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.photos import SUFFIXES, read_pages
from napari_shadow.plugin import canvas, following, frames, layers, saved_work
from napari_shadow.plugin.runner import Runner

FORM_CHOICES = [("Extended", "extended"), ("As published", "paper")]
LAYER_EVENTS = ("inserted", "removed", "moved", "renamed")


def row(*widgets: Widget, label: str = "") -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    container.margins = (0, 0, 0, 0)
    return container


def _collapsible(title: str) -> QCollapsible:
    """Its arrows take the palette's colour, which napari's dark theme leaves black."""
    folded = QCollapsible(title)
    palette = folded.toggleButton().palette()
    palette.setColor(QPalette.ColorRole.WindowText, QColor("darkgray"))
    folded.toggleButton().setPalette(palette)
    folded.setCollapsedIcon("▶")
    folded.setExpandedIcon("▼")
    return folded


def method_choice(table: dict[str, Method]) -> ComboBox:
    tooltip = "\n".join(f"{name}: {method.summary}" for name, method in table.items())
    return ComboBox(label="Method", choices=list(table), tooltip=tooltip)


def device_choice() -> ComboBox:
    tooltip = "auto takes a GPU, if there is one, for training and for large photos"
    return ComboBox(label="Device", choices=DEVICES, tooltip=tooltip)


class ModelSettings:
    def __init__(self) -> None:
        self.form = ComboBox(
            label="LooKOP form",
            choices=FORM_CHOICES,
            tooltip="The extended form is more accurate; the published one is for comparisons",
        )
        self.file = FileEdit(
            label="Own model",
            filter="*.shadowmodel",
            tooltip="A model from 'napari-shadow train'. Leave it empty for the bundled ones",
        )
        self.device = device_choice()
        self.widgets: list[Widget] = [self.form, self.file, self.device]

    def source(self, method: Method) -> Path | str | None:
        if text := self.file.line_edit.value.strip():
            return Path(text).expanduser()
        return "paper" if (self.form.value, method.bundled) == ("paper", "extended") else None


class Panel(Container):
    """A dock widget that works on one photo layer. Subclasses implement `start`."""

    def __init__(self, viewer: Any, action: str, tooltip: str) -> None:
        super().__init__(labels=False)
        self.viewer = viewer
        self.runner, self.saver = Runner(), Runner()
        self.saver.visible = False
        self.photo = ComboBox(choices=self._photo_choices, tooltip="The image layer to work on")
        self.photo.native.setMinimumWidth(60)
        self.open_button = PushButton(
            text="Open…", tooltip="Open a photo upright, at its own bit depth"
        )
        self.open_button.max_width = 70
        self.run_button = PushButton(text=action, tooltip=tooltip)
        self.bands = LineEdit(
            label="R, G, B bands",
            tooltip="Which bands are the colours, as 3,2,1, if the file does not say",
        )
        viewer.dims.events.current_step.connect(self._frame_changed)
        self._latest: Any = None
        self._latest_for: tuple[str, following.Pixels] | None = None
        self._remembered: dict[str, Any] = {}
        self.photo.changed.connect(self._recall)
        self.run_button.clicked.connect(self.run)
        self.open_button.clicked.connect(self._ask_for_photo)
        for name in LAYER_EVENTS:
            getattr(viewer.layers.events, name).connect(self._layers_changed)
        viewer.layers.events.removing.connect(self._before_removal)
        viewer.layers.selection.events.active.connect(self._follow_selection)

    def lay_out(
        self,
        controls: Sequence[Widget],
        expert: Sequence[Widget],
        below: Sequence[Widget] = (),
        *,
        choose_photo: bool = True,
    ) -> None:
        self.controls: Container = Container()
        self.expert: Container = Container()
        chooser = [row(self.photo, self.open_button, label="Photo")] if choose_photo else []
        self.controls.extend([*chooser, *controls])
        self.expert.extend([*expert, *([self.bands] if choose_photo else [])])
        self.controls.margins = self.expert.margins = (0, 0, 0, 0)
        self.extend([self.controls, self.run_button, *below, self.runner, self.saver])
        self.folded = _collapsible("Expert settings")
        self.folded.layout().setContentsMargins(0, 0, 0, 0)
        self.folded.addWidget(self.expert.native)
        self.native.layout().addWidget(self.folded)
        self.native.layout().addStretch()
        self._follow_selection()
        self._recall()

    def remember(self, **controls: Any) -> None:
        """Keep these controls' values with each photo that is worked on, and so in saved work."""
        self._remembered |= controls

    def store_settings(self, source: Any) -> None:
        values = {name: str(control.value) for name, control in self._remembered.items()}
        layers.settings_of(source).update(values)

    def _recall(self) -> None:
        source = self.source()
        kept = {} if source is None else source.metadata.get(layers.SETTINGS, {})
        for name, control in self._remembered.items():
            # A file from elsewhere may name a choice that this release lacks.
            with control.changed.blocked(), suppress(KeyError, ValueError):
                control.value = type(control.value)(kept[name])

    def start(self, source: Any) -> None:
        raise NotImplementedError

    def run(self) -> None:
        self.attempt(self.start)

    def attempt(self, action: Callable[[Any], None]) -> None:
        """Do `action` to the chosen photo, and say in the panel what stops it."""
        if (chosen := layers.find(self.viewer, self.photo.value)) is None:
            self.runner.say("Open a photo first.")
        else:
            self.guarded(lambda: action(frames.photo_for(self.viewer, chosen, self.bands.value)))

    def guarded(self, action: Callable[[], object]) -> None:
        following.notice_changes(self.viewer)
        try:
            action()
        except ShadowError as error:
            self.runner.say(str(error))

    def use_model(self, path: Path, method: str) -> None:
        """Switch to a model that was just trained, if this widget takes one."""

    def ask_where_to_save(self, title: str, stem: str, suffix: str) -> Path | None:
        dialog = QFileDialog(self.native, title, f"{stem}{suffix}", f"*{suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix[1:])
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def source(self) -> Any:
        """The 2-D photo layer to work on. Of a stack, that of the current frame, if it has one."""
        chosen = layers.find(self.viewer, self.photo.value)
        return None if chosen is None else frames.existing_photo(self.viewer, chosen)

    def submit(self, source: Any, work: Work[Any], done: Callable[[Any, Any], None]) -> None:
        """Call `done(source, result)` when `work` ends, unless that photo has gone."""
        wanted, pixels = layers.identity(source), following.Pixels(source)
        self.store_settings(source)

        def deliver(result: Any) -> None:
            layer = layers.find(self.viewer, wanted)
            if layer is None or not pixels.are_in(layer):
                raise ShadowError("The photo was closed or replaced before the result was ready.")
            self._latest_for = wanted, pixels
            done(layer, result)
            frames.show_only_current(self.viewer)

        def prepared() -> Work[Any]:
            result = yield from work
            layers.prepare_labels()
            return result

        self.runner.start(prepared(), deliver, wanted, source.name)

    def save(
        self, path: Path, write: Callable[[], object], then: Callable[[], object] = lambda: None
    ) -> None:
        """Write off the GUI thread, and apart from other jobs, which Cancel stops."""
        if self.saver.busy:
            raise ShadowError("The last file is still being written; save again in a moment.")

        def work() -> Work[None]:
            write()
            yield from ()  # so there is no Cancel, and closing the panel does not stop it

        def report(_: None) -> None:
            self.saver.say(f"Wrote {path}.")
            then()

        self.saver.visible = True
        self.saver.say(f"Writing {path}…")
        self.saver.start(work(), report)

    def open_photo(self, path: Path) -> None:
        if path.suffix.lower() == ".shadow":
            self.runner.start(saved_work.read_layers(path), self._add_layers, path, path.name)
            return

        def read() -> Work[Any]:
            yield Progress("Reading the photo", 0)
            return layers.pages_layer_data(path.stem, read_pages(path))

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

    def _photo_choices(self, _: Any = None) -> list[tuple[str, str]]:
        photos = filter(layers.is_photo, reversed(list(self.viewer.layers)))
        return [
            (x.name, layers.identity(x)) for x in photos if frames.whole_of(self.viewer, x) == x
        ]

    def earlier(self, source: Any) -> Any:
        """The last outcome, if it was for what `source` shows now."""
        if source is None or self._latest_for is None:
            return None
        wanted, pixels = self._latest_for
        return self._latest if layers.identity(source) == wanted and pixels.are_in(source) else None

    def frames_button(self, action: Callable[[Any], None]) -> PushButton:
        button = PushButton(
            text="All frames, lazily",
            tooltip="For a stack: each frame is computed when it is shown",
        )
        button.clicked.connect(lambda: self.attempt(action))
        return button

    def source_id(self) -> str | None:
        source = self.source()
        return None if source is None else layers.identity(source)

    def _before_removal(self, _: Any = None) -> None:
        canvas.make_current(self.native)

    def _frame_changed(self, _: Any = None) -> None:
        if self.runner.alive:
            frames.show_only_current(self.viewer)
            self._layers_changed()

    def _layers_changed(self, _: Any = None) -> None:
        if self.runner.alive:
            self.reset_choices()

    def _follow_selection(self, _: Any = None) -> None:
        """Selecting a photo, or one of its outputs, makes it the one to work on."""
        layer = self.viewer.layers.selection.active
        if layer is None or not self.runner.alive:
            return
        self.photo.reset_choices()
        origin = layers.origin(layer)
        wanted = origin.source if origin else layers.identity(layer)
        if (photo := layers.find(self.viewer, wanted)) is not None:
            wanted = layers.identity(frames.whole_of(self.viewer, photo))
        if wanted in self.photo.choices:
            self.photo.value = wanted
