"""A mosaic, streamed from its file to a tiled TIFF in memory that does not grow with it."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mode
from typing import Any, BinaryIO
from uuid import uuid4

import numpy as np

from napari_shadow.batch.mosaic_tasks import COARSER, MosaicTasks
from napari_shadow.batch.recipe import Done, Recipe
from napari_shadow.batch.scheduling import Scheduler
from napari_shadow.batch.windows import STEP, Level, scaled
from napari_shadow.core.detection.result import LEFT_ALONE, OK, shifted
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.tiling import Window
from napari_shadow.io.files import PARTIAL_PREFIX
from napari_shadow.io.folders import Source
from napari_shadow.io.ledger import Permit
from napari_shadow.io.mosaics import is_mosaic, open_mosaic
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.photos import write_tiff

DEFAULT_REDUCTION = 3
DETECTION_BYTES, REMOVAL_BYTES = 12, 40  # the least scratch for each reduced pixel


def process_mosaic(
    recipe: Recipe, source: Source, mask_path: Path | None, permit: Permit, scheduler: Scheduler
) -> Work[Done]:
    if recipe.file_format and not recipe.file_format.lower().startswith("tif"):
        raise ShadowError("A mosaic can only be written as TIFF.")
    if not recipe.needs_mask:
        raise ShadowError(f"The remover {recipe.remover} cannot stream a mosaic.")
    results = {recipe.result(source, as_tiff=True): "result"}
    if recipe.soft_output:
        results[source.result(recipe.soft_output, ".tif")] = "soft"
    permit.check(results)
    with open_mosaic(source.path) as mosaic:
        shape, corner = mosaic.shape, mosaic.read((slice(0, 1), slice(0, 1)))
    corner.photo(recipe.bands)  # refuses bands that it lacks
    if mask_path:
        if not is_mosaic(mask_path, always=True):
            raise ShadowError(f"A mosaic's mask must be TIFF or zarr, which {mask_path} is not.")
        with open_mosaic(mask_path) as masks:
            if masks.shape != shape:
                raise ShadowError("The mask is not the same size as the mosaic.")
    reduction = recipe.reduction or DEFAULT_REDUCTION
    pixel_bytes = (corner.pixels.nbytes if recipe.remover else 1) + 2 * bool(recipe.soft_output)
    working_bytes = (REMOVAL_BYTES if recipe.remover else DETECTION_BYTES) / reduction**2
    _check_room(recipe.output, shape[0] * shape[1] * (pixel_bytes + working_bytes))
    scratch = recipe.output / f"{PARTIAL_PREFIX}{uuid4().hex}"
    fine, coarse = (
        Level(scratch / str(factor), (-(-shape[0] // factor), -(-shape[1] // factor)))
        for factor in (reduction, reduction * COARSER)
    )
    tasks = MosaicTasks(recipe, source.path, mask_path, shape, reduction, fine, coarse)

    def run(
        stage: str, task: Callable[[Any], Any], items: list[Any], start: float, end: float
    ) -> Work[list[Any]]:
        results = []
        for result in scheduler.map(task, items):
            results.append(result)
            yield Progress(
                f"{source.path.name}: {stage}", start + (end - start) * len(results) / len(items)
            )
        return results

    try:
        if corner.pixels.itemsize > 1:
            whites = yield from run("reading", tasks.find_white, fine.windows(), 0, 0.05)
            tasks = replace(tasks, white=max(whites))
        looks = yield from run("detecting", tasks.look, fine.windows(), 0.05, 0.45)
        if verdicts := list(filter(None, looks)):
            tasks = replace(tasks, threshold=shifted(verdicts[0].threshold, recipe.sensitivity))
        yield from run("detecting", tasks.look_from_afar, coarse.windows(), 0.45, 0.5)
        if recipe.remover:
            yield from run("estimating the light", tasks.estimate_light, fine.windows(), 0.5, 0.65)
            yield from run(
                "estimating the light", tasks.estimate_light_from_afar, coarse.windows(), 0.65, 0.7
            )

        # Tiles wait on disk, since the TIFF writer cannot pause for progress or Cancel.
        starts = product(*(range(0, side, STEP) for side in fine.shape))
        cores = [(slice(y, y + STEP), slice(x, x + STEP)) for y, x in starts]
        sums = yield from run("rendering", tasks.render, cores, 0.7, 0.95)
        yield Progress(f"{source.path.name}: writing", 0.95)
        lost = []
        with permit.writing(results) as streams:
            for path, name in results.items():
                plain = PhotoFile(corner.pixels, place=corner.place, is_labels=name == "result")
                metadata = corner if recipe.remover and name == "result" else plain
                lost += _write(streams[path], metadata, tasks, name, cores)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    valid, marked, expected = np.sum(sums, axis=0).tolist()
    return Done(
        marked / max(valid, 1),
        None if mask_path else expected / max(valid, 1),
        tuple(results),
        mode([verdict.status for verdict in verdicts] or [OK]),
        LEFT_ALONE if recipe.remover and any(v.leaves_shade for v in verdicts) else "",
        lost=tuple(lost),
    )


def _check_room(folder: Path, needed: float) -> None:
    usage = shutil.disk_usage(folder)
    if usage.total and needed > usage.free:  # some network drives state no size at all
        raise ShadowError(
            f"This mosaic needs at least {needed / 1e9:.1f} GB of scratch space, "
            f"and {folder} has {usage.free / 1e9:.1f} GB free."
        )


def _write(
    stream: BinaryIO, metadata: PhotoFile, tasks: MosaicTasks, name: str, cores: list[Window]
) -> list[str]:
    files = [tasks.tile_path(name, core) for core in cores]
    masks = [tasks.tile_path(f"{name}-valid", core) for core in cores]

    def tiles() -> Iterator[np.ndarray]:
        for file in files:
            yield np.load(file, allow_pickle=False)
            file.unlink()

    def valid() -> Iterator[tuple[Window, np.ndarray]]:
        for core, file in zip(cores, masks, strict=True):
            rows, columns = (
                slice(part.start, min(part.stop, side))
                for part, side in zip(scaled(core, tasks.reduction), tasks.shape, strict=True)
            )
            whole = np.ones((rows.stop - rows.start, columns.stop - columns.start), bool)
            yield (rows, columns), np.load(file, allow_pickle=False) if file.exists() else whole

    first, side = np.load(files[0], allow_pickle=False), STEP * tasks.reduction
    blank = np.broadcast_to(first[:1, :1], (side, side, *first.shape[2:]))
    return write_tiff(
        stream,
        tasks.fine.folder,
        replace(metadata, pixels=blank),
        tiles(),
        (*tasks.shape, *first.shape[2:]),
        valid() if any(file.exists() for file in masks) else None,
    )
