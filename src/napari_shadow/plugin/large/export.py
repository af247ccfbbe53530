"""The whole result for a large picture, with all its strokes and edits, as a file."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, BinaryIO

from napari_shadow.batch import mosaics
from napari_shadow.batch.recipe import Recipe
from napari_shadow.batch.scheduling import Scheduler
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.engine import arrays
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.io import photos
from napari_shadow.io.files import writing
from napari_shadow.io.ledger import Permit
from napari_shadow.io.sources import Source
from napari_shadow.plugin import result_files, roles
from napari_shadow.plugin.large.levels import is_streamed, mosaic_of
from napari_shadow.plugin.result_files import Original


class _UsersChoice(Permit):
    """The dialog has asked before replacing anything, so the folder needs no journal."""

    @contextmanager
    def writing(self, paths: Iterable[Path], *_: Any, **__: Any) -> Iterator[dict[Path, BinaryIO]]:
        with ExitStack() as stack:
            yield {path: stack.enter_context(writing(path)) for path in paths}


def export(follower: Any, role: str, original: Original, path: Path, quality: int) -> Work[str]:
    """Gives what the user should be told. Paint and settings are taken as they are at the call."""
    follower.overlays.take_paint()
    choices = follower.choices if role == roles.RESULT else replace(follower.choices, remover=None)
    job = follower.source, choices, follower.paintwork.marks, path.absolute()
    if not is_streamed(follower.photo):
        return _write_whole(*job, original, quality)
    if path.suffix.lower() not in photos.TIFF_SUFFIXES:
        raise ShadowError("A mosaic can only be written as TIFF.")
    if original.path and path.exists() and original.path.exists() and path.samefile(original.path):
        raise ShadowError("The window is still reading that mosaic; choose another name.")
    has_lost_file = original.path and not mosaic_of(follower.photo)
    return _stream(*job, ["To keep its georeferencing, open it with Open…"] * bool(has_lost_file))


def _stream(
    source: Source, choices: Choices, marks: Marks, path: Path, notes: list[str]
) -> Work[str]:
    if not path.parent.is_dir():
        raise ShadowError(f"There is no folder {path.parent}.")
    recipe = Recipe(path.parent, **{x.name: getattr(choices, x.name) for x in fields(Choices)})
    permit, paths = _UsersChoice(path.parent, None, overwrite=True), {mosaics.RESULT: path}
    outcome = yield from mosaics.export(source, recipe, marks, paths, permit, Scheduler())
    return " ".join([f"Shadow covers {outcome.fraction:.1%} of it.", *outcome.notes, *notes])


def _write_whole(
    source: Source, choices: Choices, marks: Marks, path: Path, original: Original, quality: int
) -> Work[str]:
    whole = yield from as_subtask(arrays.compute(source, choices, marks), 0, 0.95)
    yield Progress("Writing", 0.95)
    if whole.relit:
        file, notes = result_files.relit_file(original, whole.relit.pixels)
    else:
        assert whole.detection
        mask = photos.mask_pixels(whole.detection.mask)
        file, notes = result_files.drawn_file(original, mask, path.suffix.lower())
    return " ".join([*notes, *result_files.write(path, file, quality)])
