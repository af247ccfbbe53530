"""One photo, from its file to its results."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shadow import jobs
from napari_shadow.batch.recipe import Done, Recipe, band_note
from napari_shadow.core.detection.result import marked_share
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import with_pixels
from napari_shadow.core.progress import finish
from napari_shadow.core.removal.lighting import full_matte, restore
from napari_shadow.io import photos
from napari_shadow.io.folders import Source
from napari_shadow.io.photo_file import PhotoFile


def process_photo(recipe: Recipe, source: Source, mask_file: Path | None) -> Done:
    file, model = photos.read_photo(source.path), recipe.load_model()
    photo, matte, expected, note = file.photo(recipe.bands), None, None, ""
    if mask_file:
        given = photos.read_photo(mask_file).pixels
        mask, matte = as_mask(given, photo.shape), as_matte(given, photo.shape)
        mask = mask if photo.valid is None else mask & photo.valid
        soft = mask
    else:
        choices = recipe.device, None, recipe.sensitivity
        found = finish(jobs.detect(photo, recipe.detector, model, *choices, **recipe.options))
        mask, soft, expected = found.mask, found.probability, found.expected_fraction

    if recipe.remover:
        work = jobs.estimate_removal(photo, mask, recipe.remover, model, recipe.device)
        removal = finish(work)
        pixels = with_pixels(file.pixels, photo, restore(removal, recipe.adjustment, matte))
        results = {recipe.result(source): replace(file, pixels=pixels)}
        note = band_note(photo.bands, np.atleast_3d(pixels).shape[2])
        if recipe.soft_output:
            soft = full_matte(removal) if matte is None else matte
    else:
        drawn = PhotoFile(photos.mask_pixels(mask), geo_tags=file.geo_tags)
        # PNG cannot say where on Earth it lies, so a GeoTIFF's mask gets a twin that can.
        results = {recipe.result(source, as_tiff=t): drawn for t in {False, bool(file.geo_tags)}}
    if recipe.soft_output:
        path = source.result(recipe.soft_output, ".tif" if file.geo_tags else ".png")
        results[path] = PhotoFile(photos.fraction_pixels(soft), geo_tags=file.geo_tags)
    for path, result in results.items():
        photos.write_photo(path, result)
    return Done(marked_share(mask, photo.valid), expected, tuple(results), note)
