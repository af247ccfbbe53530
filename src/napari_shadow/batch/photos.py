"""One photo, from its file to its results."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shadow.batch.recipe import Done, Recipe
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import LEFT_ALONE, leaves_shade, marked_share
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import Photo, with_pixels
from napari_shadow.core.progress import Work
from napari_shadow.core.removal.lighting import full_matte, restore
from napari_shadow.io import photos
from napari_shadow.io.folders import Source
from napari_shadow.io.ledger import Permit
from napari_shadow.io.photo_file import PhotoFile


def process_photo(recipe: Recipe, source: Source, mask_file: Path | None, permit: Permit) -> Done:
    file = photos.read_photo(source.path)
    given = photos.read_photo(mask_file).pixels if mask_file else None
    results, done = recipe.run(
        file.photo(recipe.bands), lambda photo: _compute(recipe, source, file, photo, given)
    )
    with permit.writing(results, file.taken) as streams:
        for path, result in results.items():
            photos.write_photo_into(streams[path], path, result)
    return done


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
        pixels = with_pixels(file.pixels, photo, restore(removal, recipe.adjustment, matte))
        results = {recipe.result(source): replace(file, pixels=pixels)}
        if recipe.soft_output:
            soft = full_matte(removal) if matte is None else matte
    else:
        assert mask is not None
        drawn = PhotoFile(photos.mask_pixels(mask), geo_tags=file.geo_tags)
        # PNG cannot say where on Earth it lies, so a GeoTIFF's mask gets a twin that can.
        results = {recipe.result(source, as_tiff=t): drawn for t in {False, bool(file.geo_tags)}}
    if recipe.soft_output and soft is not None:
        path = source.result(recipe.soft_output, ".tif" if file.geo_tags else ".png")
        results[path] = PhotoFile(photos.fraction_pixels(soft), geo_tags=file.geo_tags)
    device = Device(photo.device.name, photo.device.reason)  # it may travel to where CuPy is not
    return results, replace(done, written=tuple(results), device=device)
