"""A mosaic, streamed from its file to a tiled TIFF in memory that does not grow with it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import numpy as np

from napari_shadow.batch.recipe import Outcome, Recipe, gpu_turn
from napari_shadow.batch.scheduling import Scheduler
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Window
from napari_shadow.core.progress import Progress, Work, as_subtask, finish
from napari_shadow.core.windows import shared, size_of, split, within
from napari_shadow.engine.marks import Marks
from napari_shadow.engine.results import Result, analyse
from napari_shadow.engine.stores import FolderStore
from napari_shadow.engine.tally import Tally
from napari_shadow.engine.views import DEFAULT_REDUCTION
from napari_shadow.io import photos
from napari_shadow.io.files import PARTIAL_PREFIX, writing
from napari_shadow.io.folders import InputFile
from napari_shadow.io.ledger import Permit
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source, open_mask, open_source

TILE = 512  # of the file; a window is a whole number of them
DETECTION_BYTES, REMOVAL_BYTES = 24, 48  # the least scratch for each reduced pixel
RESULT, SOFT = "result", "soft"


def process_mosaic(
    recipe: Recipe, file: InputFile, mask_path: Path | None, permit: Permit, scheduler: Scheduler
) -> Work[Outcome]:
    if recipe.file_format and not recipe.file_format.lower().startswith("tif"):
        raise ShadowError("A mosaic can only be written as TIFF.")
    paths = {RESULT: recipe.result(file, as_tiff=True)}
    if recipe.soft_output:
        paths[SOFT] = file.result(recipe.soft_output, ".tif")
    permit.check(paths.values())
    source = open_source(file.path, recipe.bands, stream=True)
    marks = Marks(open_mask(mask_path, source.shape, stream=True) if mask_path else None)
    return (yield from export(source, recipe, marks, paths, permit, scheduler))


def export(
    source: Source,
    recipe: Recipe,
    marks: Marks,
    paths: dict[str, Path],
    permit: Permit,
    scheduler: Scheduler,
) -> Work[Outcome]:
    """`paths` says where the RESULT goes, and perhaps the SOFT one: the probability or matte."""
    _check_room(source, recipe, SOFT in paths)
    scratch = recipe.output / f"{PARTIAL_PREFIX}{uuid4().hex}"
    try:
        work = analyse(source, recipe, marks, FolderStore(scratch), scheduler.map)
        result = yield from as_subtask(work, 0, 0.7)
        # Windows wait on disk, since the TIFF writer cannot pause for progress or Cancel.
        spool, windows, tally = Spool(result, scratch, tuple(paths)), result.windows(), Tally()
        for done, counted in enumerate(scheduler.map(spool.save, windows), 1):
            tally += counted
            yield Progress("Rendering", 0.7 + 0.25 * done / len(windows))
        yield Progress("Writing", 0.95)
        with permit.writing(paths.values()) as streams:
            lost = [x for name, path in paths.items() for x in spool.write(streams[path], name)]
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Outcome.of(tally, written=tuple(paths.values()), lost=tuple(lost))


def _check_room(source: Source, recipe: Recipe, has_soft: bool) -> None:
    pixel_bytes = (source.corner.pixels.nbytes if recipe.remover else 1) + 2 * has_soft
    reduction = recipe.reduction or DEFAULT_REDUCTION
    working_bytes = (REMOVAL_BYTES if recipe.remover else DETECTION_BYTES) / reduction**2
    needed = source.shape[0] * source.shape[1] * (pixel_bytes + working_bytes)
    usage = shutil.disk_usage(recipe.output)
    if usage.total and needed > usage.free:  # some network drives state no size at all
        raise ShadowError(
            f"This mosaic needs at least {needed / 1e9:.1f} GB of scratch space, "
            f"and {recipe.output} has {usage.free / 1e9:.1f} GB free."
        )


@dataclass(frozen=True)
class Spool:
    """The rendered windows of a result, on their way to a file."""

    result: Result
    folder: Path
    names: tuple[str, ...]

    def _path(self, name: str, window: Window) -> Path:
        return self.folder / f"{name}-{window[0].start}-{window[1].start}.npy"

    def save(self, window: Window) -> Tally:
        with gpu_turn(self.result.choices, size_of(window)):
            part = finish(self.result.render(window))
        # A relit mosaic keeps its own mask. The other results hide all that is not picture.
        if part.relit:
            found = {RESULT: (part.relit.pixels, part.file.valid)}
        else:
            assert part.mask is not None
            found = {RESULT: (photos.mask_pixels(part.mask), part.photo.valid)}
        if SOFT in self.names:
            soft = part.detection.probability if part.detection and not part.relit else part.matte()
            found[SOFT] = photos.fraction_pixels(soft), part.photo.valid
        for name, (pixels, valid) in found.items():
            self._keep(name, window, pixels)
            if valid is not None and not valid.all():
                self._keep(f"{name}-valid", window, valid)
        return Tally.of(part)

    def _keep(self, name: str, window: Window, values: np.ndarray) -> None:
        with writing(self._path(name, window), durable=False) as stream:
            np.save(stream, values)

    def _load(self, name: str, window: Window) -> np.ndarray:
        return np.load(self._path(name, window), mmap_mode="r", allow_pickle=False)

    def _tiles(self, name: str) -> Iterator[np.ndarray]:
        """Row by row. Each window's file goes once it is used up, to spare the disk."""
        windows = self.result.windows()
        height, width = size_of(windows[0])
        across = -(-self.result.source.shape[1] // width)
        for tile in split(self.result.source.shape, TILE):
            window = windows[tile[0].start // height * across + tile[1].start // width]
            yield np.array(self._load(name, window)[within(shared(tile, window), window)])
            if (tile[0].stop, tile[1].stop) == (window[0].stop, window[1].stop):
                self._path(name, window).unlink()

    def _masks(self, name: str) -> Iterator[tuple[Window, np.ndarray]]:
        for window in self.result.windows():
            is_kept = self._path(name, window).exists()
            yield (
                window,
                np.array(self._load(name, window)) if is_kept else np.ones(size_of(window), bool),
            )

    def write(self, stream: BinaryIO, name: str) -> list[str]:
        """Gives the metadata that was left out."""
        source, windows = self.result.source, self.result.windows()
        first = np.array(self._load(name, windows[0])[:1, :1])
        described = source.corner
        if name == SOFT or not self.result.choices.remover:
            described = PhotoFile(first, place=described.place, is_labels=name == RESULT)
        has_holes = any(self._path(f"{name}-valid", window).exists() for window in windows)
        return photos.write_tiff(
            stream,
            self.folder,
            replace(described, pixels=np.broadcast_to(first, (TILE, TILE, *first.shape[2:]))),
            self._tiles(name),
            (*source.shape, *first.shape[2:]),
            self._masks(f"{name}-valid") if has_holes else None,
        )
