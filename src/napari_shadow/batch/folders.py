"""Detection and removal from files to files. A bad file is reported, and the rest go on."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from napari_shadow.batch.journal import TABLE, Journal
from napari_shadow.batch.photos import process_photo
from napari_shadow.batch.recipe import Outcome, Recipe
from napari_shadow.batch.scheduling import connect
from napari_shadow.core.detection.result import OK
from napari_shadow.core.devices import FEW_PHOTOS, LEAST_PHOTOS
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work, portion
from napari_shadow.io.files import make_folder, sweep_partial_files
from napari_shadow.io.folders import Companions, InputFile, find_sources, refuse_to_overwrite
from napari_shadow.io.ledger import Ledger, OccupiedError, Permit
from napari_shadow.io.mosaics import is_mosaic

Job = tuple[InputFile, Path | None, Permit]  # a photo, its given mask and what it may write


@dataclass
class Report:
    written: int = 0
    kept: int = 0  # done by an earlier run
    failures: list[str] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)

    def summary(self, folder: Path) -> str:
        kept = f", and kept {self.kept} from an earlier run" if self.kept else ""
        wrote = f"Wrote {self.written} result{'s' * (self.written != 1)} to {folder}{kept}."
        return " ".join([wrote, *sorted(self.notes)])


def _failed(source: InputFile, error: Exception) -> Outcome:
    """Whatever it is, one odd file must not end a night's run."""
    text = str(error) if isinstance(error, ShadowError) else f"{type(error).__name__}: {error}"
    problem = text if text.startswith(str(source.path)) else f"{source.path}: {text}"
    return Outcome(problem=problem, is_refused=isinstance(error, OccupiedError))


def _attempt(recipe: Recipe, job: Job) -> Outcome:
    try:
        return process_photo(recipe, *job)
    except Exception as error:
        return _failed(job[0], error)


def process_files(
    inputs: list[Path], recipe: Recipe, address: str | None = None, *, overwrite: bool = False
) -> Work[Report]:
    """Without `overwrite`, only our own unchanged results for the same photos are replaced."""
    yield Progress("Listing the photos", 0)
    recipe, started, report = recipe.checked(), time.time(), Report()
    masks = Companions(recipe.masks.absolute(), report.notes.add) if recipe.masks else None
    folders = [folder for folder in (recipe.output, recipe.soft_output) if folder]
    found = find_sources(inputs, [*folders, *([masks.folder] if masks else [])], report.notes.add)
    sources = [replace(source, path=source.path.absolute()) for source in found]
    targets = {s: [*recipe.possible_results(s), *recipe.possible_soft_results(s)] for s in sources}
    refuse_to_overwrite(
        [*(source.path for source in sources), *(masks.paths if masks else ())],
        [path for paths in targets.values() for path in paths],
    )
    make_folder(recipe.output)
    journal = Journal(recipe, overwrite=overwrite)
    ledger = Ledger(recipe.output, overwrite=overwrite)
    keys: dict[InputFile, list] = {}

    def note(source: InputFile, done: Outcome) -> None:
        journal.record(source, keys.get(source) or journal.key(source, None), done)
        report.written += not done.problem
        report.failures += filter(None, [done.problem])
        report.notes.update(done.notes)
        if done.status != OK:
            report.notes.add(f'The table gives some photos the status "{done.status}".')

    photos: list[Job] = []
    mosaics: list[Job] = []
    for source in sources:
        try:
            mask = masks.require(source) if masks else None
            keys[source] = journal.key(source, mask)
            if journal.is_done(source, keys[source]):
                report.kept += 1
                continue
            streams = is_mosaic(source.path, always=recipe.reduction is not None)
            permit = ledger.permit(source.path, targets[source])
            permit.check([recipe.result(source, as_tiff=streams)])
            (mosaics if streams else photos).append((source, mask, permit))
            if permit.replaceable:  # telling that took a moment
                yield Progress("Checking the earlier results", 0)
        except ShadowError as error:
            note(source, _failed(source, error))

    is_brief = recipe.device == "auto" and len(photos) < LEAST_PHOTOS
    recipe = replace(recipe, device="cpu") if is_brief else recipe
    total = len(photos) + len(mosaics)
    try:
        with connect(address) as scheduler:
            results = scheduler.map(partial(_attempt, recipe), photos)
            for count, ((source, *_), done) in enumerate(zip(photos, results, strict=True), 1):
                note(source, done)
                yield Progress(
                    source.path.name, count / total, FEW_PHOTOS if is_brief else done.device
                )
            for count, (source, mask, permit) in enumerate(mosaics, len(photos)):
                from napari_shadow.batch.mosaics import process_mosaic

                try:
                    work = process_mosaic(recipe, source, mask, permit, scheduler)
                    span = count / total, (count + 1) / total
                    done = yield from portion(work, *span, about=source.path.name)
                except Exception as error:
                    done = _failed(source, error)
                note(source, done)
    finally:
        table = journal.write_table()
    if table.name != TABLE:
        report.notes.add(f"{TABLE} is open elsewhere or was edited, so the table is {table.name}.")
    for folder in folders:
        # On a cluster, a worker may have been killed during this very run.
        sweep_partial_files(folder, time.time() if address else started)
    return report
