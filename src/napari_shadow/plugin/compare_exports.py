"""Taking a comparison out of the window: as a figure, a LaTeX table, or on the clipboard."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from magicgui.widgets import PushButton
from qtpy.QtGui import QImage
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_shadow.comparison import FIGURE_ROWS, figure, panels
from napari_shadow.comparison.evaluation import Evaluation
from napari_shadow.comparison.latex import to_latex
from napari_shadow.core.errors import ShadowError
from napari_shadow.io.files import check_writable, writing
from napari_shadow.plugin import compare_jobs
from napari_shadow.plugin.controls import row

if TYPE_CHECKING:
    from napari_shadow.plugin.compare import CompareWidget

ADD = "Add to figure"
LONGEST_MESSAGE = 600


class Exports:
    def __init__(self, widget: CompareWidget) -> None:
        self.widget = widget
        self.rows: list[figure.Row] = []
        self.add_button = PushButton(
            text=ADD, tooltip="Keep these panels, as zoomed, as one row of the figure"
        )
        self.clear_button = PushButton(text="Clear", tooltip="Empty the figure", enabled=False)
        self.copy_button = PushButton(
            text="Copy", tooltip="These panels as zoomed, with their labels, to the clipboard"
        )
        self.figure_button = PushButton(
            text="Save figure…",
            tooltip=f"As PDF, SVG or PNG: the rows that you added, or else {FIGURE_ROWS} photos "
            "of the data set, or else these panels",
        )
        self.table_button = PushButton(
            text="Save table…", tooltip="As LaTeX: the errors on the data set, or on this photo"
        )
        self.widgets = [
            row(self.add_button, self.clear_button, self.copy_button),
            row(self.figure_button, self.table_button),
        ]
        self.actions: dict[PushButton, Callable[[], object]] = {
            self.add_button: lambda: self._keep([*self.rows, widget.in_view().reduced()]),
            self.clear_button: lambda: self._keep([]),
            self.copy_button: self._copy,
            self.figure_button: self._ask_for_figure,
            self.table_button: self._ask_for_table,
        }

    def _keep(self, rows: list[figure.Row]) -> None:
        self.rows, self.clear_button.enabled = rows, bool(rows)
        self.add_button.text = f"{ADD} ({len(rows)})" if rows else ADD

    def save_figure(self, path: Path) -> None:
        widget, file_format = self.widget, path.suffix[1:].lower()
        figure.check_format(file_format)
        check_writable(path)

        def save(rows: list[figure.Row], problems: list[str]) -> None:
            if not rows:
                raise ShadowError(_brief(problems))
            self._write(path, lambda: figure.render(rows, file_format), problems)

        if widget.entries and not self.rows:
            work = compare_jobs.sample_rows(widget.entries, widget.lineup())
            widget.runner.start(work, lambda found: save(*found), subject=path)
        else:
            save(self.rows or [widget.in_view()], [])

    def save_table(self, path: Path) -> None:
        widget = self.widget
        check_writable(path)

        def save(evaluation: Evaluation) -> None:
            _check_scored(evaluation)
            self._write(path, lambda: to_latex(evaluation.summary()), evaluation.problems)

        if widget.entries:
            work = compare_jobs.score_all(widget.entries, widget.dataset, widget.lineup())
            widget.runner.start(work, save, subject=path)
        else:
            save(widget.current().evaluation)

    def _write(self, path: Path, make: Callable[[], bytes], problems: list[str]) -> None:
        def write() -> str:
            with writing(path) as file:
                file.write(make())
            return _brief(problems)

        self.widget.runner.say(self.widget.message)  # in place of the job's last stage
        self.widget.save(path, write)

    def _copy(self) -> None:
        shown = self.widget.in_view()
        pixels = panels.compose(shown.panels, shown.legend)
        height, width = pixels.shape[:2]
        image = QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
        QApplication.clipboard().setImage(image.copy())
        self.widget.runner.say("Copied the panels.")

    def _ask_for_figure(self) -> None:
        if not (self.rows or self.widget.entries):
            self.widget.current()  # refuses before the user has chosen a name
        formats = {f"{name.upper()} (*.{name})": name for name in figure.FORMATS}
        dialog = QFileDialog(self.widget.native, "Save the figure", "", ";;".join(formats))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(next(iter(figure.FORMATS)))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(formats[chosen]))
        dialog.selectFile("comparison")
        if dialog.exec():
            self.save_figure(Path(dialog.selectedFiles()[0]))

    def _ask_for_table(self) -> None:
        if not self.widget.entries:
            _check_scored(self.widget.current().evaluation)
        if path := self.widget.ask_where_to_save("Save the table", "table", ".tex"):
            self.save_table(path)


def _brief(problems: list[str]) -> str:
    return textwrap.shorten(" ".join(problems), LONGEST_MESSAGE)


def _check_scored(evaluation: Evaluation) -> None:
    if not any(record.main_measure for record in evaluation.records.values()):
        raise ShadowError(
            _brief(evaluation.problems) or "A table needs a true mask, or a data set."
        )
