"""The small controls that several widgets share."""

from pathlib import Path

from magicgui.widgets import ComboBox, Container, FileEdit, LineEdit, PushButton, Widget

from napari_shadow.core.devices import DEVICES
from napari_shadow.core.methods import Method, MethodTable

FORM_CHOICES = [("Extended", "extended"), ("As published", "paper")]
PLAIN_NAMES = {
    "deep": "Neural network",
    "lookop-mrf": "Smoothed regions",
    "lookop": "Regions",
    "chromaticity": "Colour of the light",
    "illumination": "Restore the light",
    "relight": "Match lit neighbours",
    "page": "Even out a page",
}
SPACING = 3
PROMINENT = """
QPushButton:enabled { background-color: #0b6fcf; color: white }
QPushButton:enabled:hover { background-color: #2a86e0 }
"""
# A tool that is on must not look like the next step, which is blue.
TOOL = "QPushButton:checked { background-color: #ffd21f; color: black }"


def tight(container: Container) -> Container:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(SPACING)
    return container


def row(*widgets: Widget, label: str = "") -> Container:
    return tight(Container(widgets=widgets, layout="horizontal", labels=False, label=label))


def set_prominent(button: PushButton, is_prominent: bool) -> None:
    if is_prominent != bool(button.native.styleSheet()):
        button.native.setStyleSheet(PROMINENT if is_prominent else "")


def tool_button(text: str, tooltip: str) -> PushButton:
    """A button that stays lit while its tool is in the hand."""
    button = PushButton(text=text, tooltip=tooltip)
    button.native.setCheckable(True)
    button.native.setStyleSheet(TOOL)
    return button


def method_label(name: str) -> str:
    return f"{PLAIN_NAMES[name]} ({name})" if name in PLAIN_NAMES else name


def method_choice(table: MethodTable, label: str = "Method") -> ComboBox:
    tooltip = "\n".join(f"{name}: {method.summary}" for name, method in table.items())
    return ComboBox(label=label, choices=[(method_label(x), x) for x in table], tooltip=tooltip)


def bands_box() -> LineEdit:
    tooltip = "Which bands are the colours, as 3,2,1, if the file does not say"
    return LineEdit(label="R, G, B bands", tooltip=tooltip)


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
        self.file.choose_btn.text = "Choose…"
        self.device = device_choice()
        self.widgets: list[Widget] = [self.form, self.file, self.device]

    def source(self, method: Method) -> Path | str | None:
        if text := self.file.line_edit.value.strip():
            return Path(text).expanduser()
        return "paper" if (self.form.value, method.bundled) == ("paper", "extended") else None
