"""One photo, from its file to its results."""

from dataclasses import replace
from pathlib import Path

from napari_shadow.batch import photogrammetry
from napari_shadow.batch.recipe import Outcome, Recipe, gpu_turn
from napari_shadow.core.backend import Device
from napari_shadow.core.progress import finish
from napari_shadow.engine.arrays import Whole, compute
from napari_shadow.engine.marks import Marks
from napari_shadow.io import exif, photos
from napari_shadow.io.capture import capture_in
from napari_shadow.io.folders import InputFile
from napari_shadow.io.ledger import Permit
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source, open_mask, open_source


def process_photo(
    recipe: Recipe, file: InputFile, mask_path: Path | None, permit: Permit
) -> Outcome:
    source = open_source(file.path, recipe.bands, stream=False)
    time = capture_in(exif.Reader(source.corner.exif)).time
    done = process_source(recipe, file, source, mask_path, permit)
    return replace(done, time=time.isoformat() if time else None)


def process_source(
    recipe: Recipe, file: InputFile, source: Source, mask_path: Path | None, permit: Permit
) -> Outcome:
    marks = Marks(open_mask(mask_path, source.shape, stream=False) if mask_path else None)
    with gpu_turn(recipe, source.shape):
        whole = finish(
            compute(source, recipe, marks, matte=bool(recipe.remover and recipe.soft_output))
        )
    results = _results(recipe, file, source.corner, whole)
    sidecars = {
        name: data
        for path, result in results.items()
        for name, data in photos.sidecar_files(path, result).items()
    }
    lost = []
    taken = source.corner.taken if file.frame is None else None
    with permit.writing([*results, *sidecars], taken) as streams:
        for path, result in results.items():
            lost += photos.write_photo_into(streams[path], path, result)
        for path, data in sidecars.items():
            streams[path].write(data)
    device = Device(whole.device.name, whole.device.reason)  # it may travel to where CuPy is not
    return Outcome.of(whole.tally, written=(*results, *sidecars), lost=tuple(lost), device=device)


def _results(
    recipe: Recipe, file: InputFile, corner: PhotoFile, whole: Whole
) -> dict[Path, PhotoFile]:
    found, place = whole.detection, corner.place
    soft = found.probability if found and not whole.relit else whole.matte
    if whole.relit:
        results = {recipe.result(file): whole.relit}
    elif recipe.mask_for and found:
        kept = photogrammetry.keep_pixels(found.mask, corner.turned_from)
        results = {recipe.result(file): PhotoFile(kept)}
    else:
        assert found
        drawn = PhotoFile(photos.mask_pixels(found.mask))
        results = {recipe.result(file): drawn}
        if place:  # PNG cannot say where on Earth it lies, so it gets a twin that can
            twin = replace(drawn, place=place, valid=whole.valid, is_labels=True)
            results[recipe.result(file, as_tiff=True)] = twin
    if recipe.soft_output and soft is not None:
        path = file.result(recipe.soft_output, ".tif" if place else ".png")
        valid = whole.valid if place else None
        results[path] = PhotoFile(photos.fraction_pixels(soft), place=place, valid=valid)
    return results
