"""The dialog behind Save result…: what to write, in which format, and where."""

import os
from dataclasses import dataclass
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QSpinBox,
    QWidget,
)

FORMATS = {"PNG": (".png",), "JPEG": (".jpg", ".jpeg"), "TIFF": (".tif", ".tiff")}
LEAST_WIDTH = 560


@dataclass(frozen=True)
class Offer:
    role: str
    title: str
    stem: str
    formats: tuple[str, ...]
    usual_format: str


class SaveDialog(QDialog):
    def __init__(
        self, parent: QWidget, offers: list[Offer], folder: Path, quality: int, photo: Path | None
    ) -> None:
        """It starts on the first offer. `photo` is the original's file, if there is one."""
        super().__init__(parent, windowTitle="Save result", minimumWidth=LEAST_WIDTH)
        self._offers, self._folder, self._photo = offers, folder, photo
        self.what, self.format, self.file = QComboBox(), QComboBox(), QLineEdit()
        self.what.addItems([offer.title for offer in offers])
        self.quality = QSpinBox(minimum=1, maximum=100, value=quality)
        browse, file_row = QPushButton("Browse…", autoDefault=False), QHBoxLayout()
        file_row.addWidget(self.file)
        file_row.addWidget(browse)
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        form = QFormLayout(self)
        form.addRow("Save", self.what)
        form.addRow("Format", self.format)
        form.addRow("JPEG quality", self.quality)
        form.addRow("File", file_row)
        form.addRow(self.buttons)
        self.what.currentIndexChanged.connect(self._show_offer)
        self.format.currentTextChanged.connect(self._format_chosen)
        self.file.textChanged.connect(self._follow_suffix)
        browse.clicked.connect(self._browse)
        self.buttons.accepted.connect(self._confirm)
        self.buttons.rejected.connect(self.reject)
        self._show_offer()
        self.file.setFocus()

    @property
    def offer(self) -> Offer:
        return self._offers[self.what.currentIndex()]

    @property
    def path(self) -> Path:
        """With the chosen format's suffix, whatever was typed."""
        path, suffixes = self._typed(), FORMATS[self.format.currentText()]
        if path.is_dir():
            path /= self.offer.stem
        if path.suffix.lower() in suffixes:
            return path
        is_known = any(path.suffix.lower() in others for others in FORMATS.values())
        return path.with_name((path.stem if is_known else path.name) + suffixes[0])

    def _typed(self) -> Path:
        return self._folder / os.path.expanduser(self.file.text().strip())  # noqa: PTH111 (it never raises)

    def _show_offer(self) -> None:
        folder = self._typed().parent if self.file.text() else self._folder
        self.file.setText(str(folder / self.offer.stem))
        self.format.clear()
        self.format.addItems(self.offer.formats)
        self.format.setCurrentText(self.offer.usual_format)

    def _format_chosen(self, name: str) -> None:
        self.quality.setEnabled(name == "JPEG")
        if name and self._typed() != self.path:
            self.file.setText(str(self.path))

    def _follow_suffix(self, text: str) -> None:
        for name in self.offer.formats:
            if text.strip().lower().endswith(FORMATS[name]):
                self.format.setCurrentText(name)

    def _browse(self) -> None:
        patterns = " ".join(f"*{x}" for name in self.offer.formats for x in FORMATS[name])
        options = QFileDialog.Option.DontConfirmOverwrite  # Save asks
        name, _ = QFileDialog.getSaveFileName(
            self, "Save as", str(self.path), patterns, "", options
        )
        if name:
            self.file.setText(name)

    def _confirm(self) -> None:
        path, answers = self.path, QMessageBox.StandardButton
        if path.exists():
            is_photo = self._photo and self._photo.exists() and path.samefile(self._photo)
            fact = "is the original photo, which would be lost" if is_photo else "already exists"
            text = f"{path.name} {fact}. Replace it?"
            box = QMessageBox(QMessageBox.Icon.Warning, "Replace the file?", text, parent=self)
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.setStandardButtons(answers.Yes | answers.No)
            box.setDefaultButton(answers.No)
            if box.exec() != answers.Yes:
                return
        self.accept()
