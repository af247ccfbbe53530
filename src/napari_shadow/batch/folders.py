"""Detection and removal from files to files. A bad file is reported, and the rest go on."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_shadow.batch import photogrammetry
from napari_shadow.batch.clips import check_apart, process_clip
from napari_shadow.batch.journal import TABLE, Journal, Report
from napari_shadow.batch.photos import process_photo
from napari_shadow.batch.recipe import Outcome, Recipe
from napari_shadow.batch.scheduling import connect
from napari_shadow.core.devices import FEW_PHOTOS, LEAST_PHOTOS
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.io.files import make_folder, sweep_partial_files
from napari_shadow.io.folders import Companions, InputFile, find_sources, refuse_to_overwrite
from napari_shadow.io.ledger import Ledger, Permit
from napari_shadow.io.mosaics import is_mosaic
from napari_shadow.io.series import is_clip

Job = tuple[InputFile, Path | None, Permit]  # a photo, its given mask and what it may write


def _attempt(recipe: Recipe, job: Job) -> Outcome:
    try:
        return process_photo(recipe, *job)
    except Exception as error:
        return Outcome.failed(job[0], error)


def process_files(
    inputs: list[Path], recipe: Recipe, address: str | None = None, *, overwrite: bool = False
) -> Work[Report]:
    """Without `overwrite`, only our own unchanged results for the same photos are replaced."""
    yield Progress("Listing the photos", 0)
    recipe, started = recipe.checked(), time.time()
    journal = Journal(recipe, overwrite=overwrite)
    report = journal.report
    masks = Companions(recipe.masks.absolute(), report.notes.add) if recipe.masks else None
    folders = [folder for folder in (recipe.output, recipe.soft_output) if folder]
    found = find_sources(inputs, [*folders, *([masks.folder] if masks else [])], report.notes.add)
    if recipe.mask_for:
        found = photogrammetry.photos_among(found, recipe.mask_for)
        report.notes.update(filter(None, [photogrammetry.warning(found, recipe.mask_for)]))
    sources = [replace(source, path=source.path.absolute()) for source in found]
    targets = {source: recipe.targets(source) for source in sources}
    read = [*(source.path for source in sources), *(masks.paths if masks else ())]
    refuse_to_overwrite(read, [path for paths in targets.values() for path in paths])
    make_folder(recipe.output)
    ledger = Ledger(recipe.output, overwrite=overwrite)
    keys: dict[InputFile, list] = {}

    def note(source: InputFile, done: Outcome) -> None:
        journal.record(source, keys.get(source) or journal.key(source, None), done)

    photos: list[Job] = []
    mosaics: list[Job] = []
    clips: list[InputFile] = []
    for source in sources:
        try:
            if is_clip(source.path):
                check_apart(recipe, source, read)
                clips.append(source)
                continue
            mask = masks.require(source) if masks else None
            keys[source] = journal.key(source, mask)
            if journal.keeps(source, keys[source]):
                continue
            streams = is_mosaic(source.path, always=recipe.reduction is not None)
            streams = streams and not recipe.mask_for
            permit = ledger.permit(source.path, targets[source])
            permit.check([recipe.result(source, as_tiff=streams)])
            (mosaics if streams else photos).append((source, mask, permit))
            if permit.replaceable:  # telling that took a moment
                yield Progress("Checking the earlier results", 0)
        except ShadowError as error:
            note(source, Outcome.failed(source, error))

    is_brief = recipe.device == "auto" and len(photos) < LEAST_PHOTOS and not clips
    recipe = replace(recipe, device="cpu") if is_brief else recipe
    total = len(photos) + len(mosaics) + len(clips)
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
                    done = yield from as_subtask(work, *span, about=source.path.name)
                except Exception as error:
                    done = Outcome.failed(source, error)
                note(source, done)
            for count, source in enumerate(clips, total - len(clips)):
                try:
                    frames = process_clip(recipe, source, masks, journal, ledger, scheduler)
                    span = count / total, (count + 1) / total
                    yield from as_subtask(frames, *span, about=source.path.name)
                except Exception as error:
                    note(source, Outcome.failed(source, error))
    finally:
        table = journal.write_table()
    if table.name != TABLE:
        report.notes.add(f"{TABLE} is open elsewhere or was edited, so the table is {table.name}.")
    for folder in folders:
        # On a cluster, a worker may have been killed during this very run.
        sweep_partial_files(folder, time.time() if address else started)
    return report
