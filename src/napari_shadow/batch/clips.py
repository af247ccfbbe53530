"""A video or a stack, as a folder of results with one for each frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from napari_shadow.batch.journal import Journal
from napari_shadow.batch.photos import process_source
from napari_shadow.batch.recipe import Outcome, Recipe
from napari_shadow.batch.scheduling import Scheduler
from napari_shadow.core.detection.result import NO_DIRECT_LIGHT
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.engine.sun_watch import SunWatch, watch_sun
from napari_shadow.io.folders import Companions, InputFile
from napari_shadow.io.ledger import Ledger, Permit
from napari_shadow.io.series import Frame, open_clip


@dataclass(frozen=True)
class FrameJob:
    frame: Frame
    file: InputFile
    mask: Path | None
    permit: Permit
    key: list


def _process_frame(
    recipe: Recipe, watch: SunWatch, job: FrameJob
) -> tuple[InputFile, list, Outcome]:
    frame = job.frame
    try:
        job.permit.check([recipe.result(job.file)])
        source = frame.open()
        done = process_source(recipe, job.file, source, job.mask, job.permit)
        if done.status == NO_DIRECT_LIGHT or watch.lacks_sun(frame, source):
            done = replace(done, fraction=None, expected_fraction=None, status=NO_DIRECT_LIGHT)
    except ShadowError as error:
        done = Outcome.failed(job.file, error)
    return job.file, job.key, replace(done, time=frame.written_time)


def check_apart(recipe: Recipe, clip: InputFile, inputs: list[Path]) -> None:
    if recipe.mask_for:
        raise ShadowError("Cut it into photos first, since a mask is found by its photo's name.")
    folders = {(x / clip.name).resolve() for x in (recipe.output, recipe.soft_output) if x}
    if inside := [path for path in inputs if path.parent.resolve() in folders]:
        raise ShadowError(
            f"Its results would lie beside the input {inside[0]}; choose another folder."
        )


def process_clip(
    recipe: Recipe,
    clip: InputFile,
    masks: Companions | None,
    journal: Journal,
    ledger: Ledger,
    scheduler: Scheduler,
) -> Work[None]:
    """Frames are decoded here, a few at a time, and go to the workers as pixels."""
    with open_clip(clip, recipe.bands) as series:
        watch = yield from as_subtask(watch_sun(series), 0, 0.05)

        def jobs() -> Iterator[FrameJob]:
            for frame in series.frames(recipe.timing):
                assert frame.file
                mask = masks.require(frame.file) if masks else None
                if not journal.keeps(frame.file, key := journal.key(frame.file, mask)):
                    permit = ledger.permit(clip.path, recipe.targets(frame.file))
                    yield FrameJob(frame, frame.file, mask, permit, key)

        for file, key, done in scheduler.map(partial(_process_frame, recipe, watch), jobs()):
            journal.record(file, key, done)
            if done.problem and not done.is_refused:
                return  # the other frames would fail alike
            share = min((file.frame or 0) / max(series.length, 1), 1)
            yield Progress(f"Frame {file.frame}", 0.05 + 0.95 * share)
