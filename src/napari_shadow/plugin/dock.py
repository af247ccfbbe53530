"""The frame of every widget: controls that scroll, then its main buttons, then its messages."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, PushButton, Widget
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import QFileDialog, QLabel, QWidget
from superqt import QCollapsible

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Work
from napari_shadow.plugin import canvas, following
from napari_shadow.plugin.controls import row, set_prominent, tight
from napari_shadow.plugin.docking import DockWatcher
from napari_shadow.plugin.origins import unwrapped
from napari_shadow.plugin.runner import Runner, paragraph
from napari_shadow.plugin.scrolling import ControlArea, MessageArea

LABEL_MARGIN = 10


def _collapsible(title: str) -> QCollapsible:
    """Its arrows take the palette's colour, which napari's dark theme leaves black."""
    folded = QCollapsible(title)
    palette = folded.toggleButton().palette()
    palette.setColor(QPalette.ColorRole.WindowText, QColor("darkgray"))
    folded.toggleButton().setPalette(palette)
    folded.toggleButton().setStyleSheet("text-align: left; padding: 1px; background: none")
    folded.setCollapsedIcon("▶")
    folded.setExpandedIcon("▼")
    folded.layout().setContentsMargins(0, 0, 0, 0)
    folded.layout().setSpacing(0)
    return folded


def _align_labels(form: Container) -> None:
    """magicgui measures them before napari's larger font applies, and so cuts them short."""
    rows = (form.native.layout().itemAt(index).widget() for index in range(len(form)))
    labels = [label for line in rows if (label := line.findChild(QLabel))]
    widths = [label.fontMetrics().horizontalAdvance(label.text()) for label in labels]
    for label in labels:
        label.setFixedWidth(max(widths) + LABEL_MARGIN)


class Dock(Container):
    """Subclasses make their controls, call `lay_out`, and implement `run`."""

    def __init__(self, viewer: Any, action: str, tooltip: str) -> None:
        super().__init__(labels=False)
        # napari's proxy slows each access to a layer, and makes one layer look like two.
        self.viewer = unwrapped(viewer)
        self.runner, self.saver = Runner(), Runner()
        self.hint = paragraph()
        self.hint.native.setStyleSheet("font-weight: bold")
        self.docking = DockWatcher(self.native, self.visibility_changed)
        self.run_button = PushButton(text=action, tooltip=tooltip)
        set_prominent(self.run_button, True)
        self.run_button.clicked.connect(self.run)
        self.viewer.layers.events.removing.connect(self._before_removal)

    def lay_out(
        self,
        controls: Sequence[Widget],
        expert: Sequence[Widget],
        below: Sequence[Widget | QWidget] = (),
        actions: Sequence[Widget] = (),
        above: Sequence[Widget] = (),
    ) -> None:
        """`above` and `below` get no labels. `actions` join the run button, which never scrolls."""
        self.controls, self.expert = tight(Container()), tight(Container())
        self.controls.extend(controls)
        self.expert.extend(expert)
        body = tight(Container(widgets=[*above, self.controls], labels=False))
        body.extend([*(part for part in below if isinstance(part, Widget)), self.expert])
        for plot in (part for part in below if isinstance(part, QWidget)):
            body.native.layout().addWidget(plot)
        self.folded = _collapsible("Expert settings")
        self.folded.addWidget(self.expert.native)
        body.native.layout().addWidget(self.folded)
        self.folded.setHidden(not expert)
        messages = tight(Container(widgets=[self.hint, self.saver, self.runner], labels=False))
        self.extend([body, row(self.run_button, *actions), messages])
        layout = tight(self).native.layout()
        layout.setContentsMargins(6, 3, 6, 0)
        layout.insertWidget(0, ControlArea(body.native))
        layout.addWidget(MessageArea(messages.native), stretch=1)

    def visibility_changed(self, is_visible: bool) -> None:
        if is_visible:
            for form in (self.controls, self.expert):
                _align_labels(form)

    def run(self) -> None:
        raise NotImplementedError

    def guarded(self, action: Callable[[], object]) -> None:
        """Do `action`, and say in the widget what stops it."""
        following.notice_changes(self.viewer)
        if not self.saver.busy:
            self.saver.say("")
        try:
            action()
        except ShadowError as error:
            self.runner.say(str(error))

    def use_model(self, path: Path, method: str) -> None:
        """Switch to a model that was just trained, if this widget takes one."""

    def ask_where_to_save(self, title: str, stem: str, *suffixes: str) -> Path | None:
        dialog = QFileDialog(self.native, title, stem, ";;".join(f"*{x}" for x in suffixes))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffixes[0][1:])
        dialog.filterSelected.connect(lambda pattern: dialog.setDefaultSuffix(pattern[2:]))
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def save(
        self,
        path: Path,
        write: Callable[[], object] | Work[Any],
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """Write off the GUI thread, and apart from other jobs, which Cancel stops.

        If `write` returns a sentence, the message ends with it. Long work has its own Cancel.
        """
        if self.saver.busy:
            raise ShadowError("The last file is still being written; save again in a moment.")

        def work() -> Work[object]:
            if not callable(write):
                return (yield from write)
            yield from ()  # so there is no Cancel, and closing the widget does not stop it
            return write()

        def report(note: object) -> None:
            self.saver.say(f"Wrote {path}. {note if isinstance(note, str) else ''}")
            then()

        self.saver.say(f"Writing {path}…")
        self.saver.start(work(), report)

    def _before_removal(self, _: Any = None) -> None:
        canvas.make_current(self.native)
