"""The Process folder widget."""

from functools import partial
from pathlib import Path

import napari
from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, ComboBox, FileEdit, LineEdit, SpinBox, TextEdit

from napari_shadow.batch.folders import Report, process_files
from napari_shadow.batch.journal import TABLE
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.methods import DETECTORS, REMOVERS
from napari_shadow.core.photo import parse_bands
from napari_shadow.engine.choices import MOST_REDUCTION
from napari_shadow.plugin.controls import ModelSettings, method_choice
from napari_shadow.plugin.dock import Dock

SHOWN_FAILURES = 3


class FolderWidget(Dock):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(
            napari_viewer, "Process folder", "Work through every photo. Running again resumes"
        )
        folders = FileDialogMode.EXISTING_DIRECTORY
        self.input = FileEdit(label="Photos", mode=folders, tooltip="Subfolders are included")
        self.output = FileEdit(label="Results", mode=folders, tooltip=f"They go here, with {TABLE}")
        self.task = ComboBox(
            label="Write",
            choices=[("Masks", ""), *((f"Shadow-free ({name})", name) for name in REMOVERS)],
            tooltip="A mask of each photo, or the photo without its shadows",
        )
        self.method = method_choice(DETECTORS)
        self.method.label = "Detector"
        self.overwrite = CheckBox(
            text="Overwrite",
            tooltip="For the next run only: also replace files that were edited, are not ours, "
            "or are another photo's result",
        )
        self.failures = TextEdit(tooltip="Each photo that got no new result, and why")
        self.failures.read_only = True
        self.settings = ModelSettings()
        self.reduction = SpinBox(
            label="Mosaic reduction",
            min=0,
            max=MOST_REDUCTION,
            tooltip="Stream TIFFs in tiles, analysed at 1/N size. 0 streams only large ones",
        )
        self.address = LineEdit(
            label="Dask scheduler", tooltip="A cluster's address; empty for this machine"
        )
        self.bands = LineEdit(label="R, G, B bands", tooltip="As 3,2,1")
        self.lay_out(
            [self.input, self.output, self.task, self.method, self.overwrite],
            [*self.settings.widgets, self.bands, self.reduction, self.address],
            [self.failures],
        )
        self.failures.visible = False

    def run(self) -> None:
        self.guarded(self._begin)

    def use_model(self, path: Path, method: str) -> None:
        self.settings.file.value, self.method.value = path, method

    def _begin(self) -> None:
        texts = [edit.line_edit.value.strip() for edit in (self.input, self.output)]
        if not all(texts):
            raise ShadowError("Choose a folder of photos, and one for the results.")
        photos, output = (Path(text).expanduser() for text in texts)
        model = self.settings.source(DETECTORS[self.method.value])
        remover_model = self.settings.source(REMOVERS[self.task.value]) if self.task.value else None
        recipe = Recipe(
            output,
            remover=self.task.value or None,
            detector=self.method.value,
            model=str(model) if model else None,
            device=self.settings.device.value,
            bands=parse_bands(self.bands.value),
            reduction=self.reduction.value or None,
            remover_model=None if remover_model in (None, model) else str(remover_model),
        )
        overwrite, self.overwrite.value = self.overwrite.value, False
        if not self.runner.busy:
            self.failures.value, self.failures.visible = "", False
        work = process_files([photos], recipe, self.address.value.strip(), overwrite=overwrite)
        report = partial(self._report, output=output)
        self.runner.start(work, report, (photos, repr(recipe), overwrite), photos.name)

    def _report(self, report: Report, output: Path) -> None:
        failures = [text.replace("use --overwrite", "tick Overwrite") for text in report.failures]
        lines = [report.summary(output)]
        if len(failures) > SHOWN_FAILURES:
            lines.append(f"{len(failures)} got no new result, as listed below.")
            self.failures.value = "\n".join([self.failures.value, *failures]).strip()
            self.failures.visible = True
        elif failures:
            lines += [f"{len(failures)} got no new result:", *failures]
        self.runner.say("\n".join(lines))
