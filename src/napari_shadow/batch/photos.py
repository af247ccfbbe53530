"""One photo, from its file to its results."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shadow.batch.recipe import Done, Recipe
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import LEFT_ALONE, leaves_shade, marked_share
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Work
from napari_shadow.core.removal.lighting import full_matte, restore
from napari_shadow.io import photos
from napari_shadow.io.folders import Source
from napari_shadow.io.ledger import Permit
from napari_shadow.io.photo_file import PhotoFile


def process_photo(recipe: Recipe, source: Source, mask_file: Path | None, permit: Permit) -> Done:
    file = photos.read_photo(source.path)
    given = photos.mask_values(photos.read_photo(mask_file))[0] if mask_file else None
    results, done = recipe.run(
        file.photo(recipe.bands), lambda photo: _compute(recipe, source, file, photo, given)
    )
    sidecars = {
        name: data
        for path, result in results.items()
        for name, data in photos.sidecar_files(path, result).items()
    }
    lost = []
    with permit.writing([*results, *sidecars], file.taken) as streams:
        for path, result in results.items():
            lost += photos.write_photo_into(streams[path], path, result)
        for path, data in sidecars.items():
            streams[path].write(data)
    return replace(done, written=(*results, *sidecars), lost=tuple(lost))


def _compute(
    recipe: Recipe, source: Source, file: PhotoFile, photo: Photo, given: np.ndarray | None
) -> Work[tuple[dict[Path, PhotoFile], Done]]:
    mask = matte = soft = removed = None
    done = Done()
    if given is not None:
        mask, matte = as_mask(given, photo.shape), as_matte(given, photo.shape)
        soft = removed = mask = mask if photo.valid is None else mask & photo.valid
        done = Done(marked_share(mask, photo.valid))
    elif recipe.needs_mask:
        found = yield from recipe.detect(photo)
        mask, soft = found.mask, found.probability
        removed = found.removable if recipe.remover else mask
        note = LEFT_ALONE if leaves_shade(mask, removed) else ""
        done = Done(found.fraction, found.expected_fraction, status=found.status, note=note)

    if recipe.remover:
        removal = yield from recipe.estimate_removal(photo, removed)
        pixels = restore(removal, recipe.adjustment, matte)
        results = {recipe.result(source): file.relit(photo, pixels, recipe.bands)}
        if recipe.soft_output:
            soft = full_matte(removal) if matte is None else matte
    else:
        assert mask is not None
        drawn = PhotoFile(photos.mask_pixels(mask))
        results = {recipe.result(source): drawn}
        if file.place:  # PNG cannot say where on Earth it lies, so it gets a twin that can
            twin = replace(drawn, place=file.place, valid=photo.valid, is_labels=True)
            results[recipe.result(source, as_tiff=True)] = twin
    if recipe.soft_output and soft is not None:
        path = source.result(recipe.soft_output, ".tif" if file.place else ".png")
        valid = photo.valid if file.place else None
        results[path] = PhotoFile(photos.fraction_pixels(soft), place=file.place, valid=valid)
    device = Device(photo.device.name, photo.device.reason)  # it may travel to where CuPy is not
    return results, replace(done, device=device)
