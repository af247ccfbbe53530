"""Detection and removal from files to files. A bad file is reported, and the rest go on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_shadow import jobs
from napari_shadow.core import methods
from napari_shadow.core.backend import choose_device
from napari_shadow.core.detection.result import shifted
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.masks import as_mask, as_matte
from napari_shadow.core.photo import as_photo, with_pixels
from napari_shadow.core.progress import Progress, Work, finish
from napari_shadow.core.removal.lighting import Adjustment, full_matte, restore
from napari_shadow.io import photos
from napari_shadow.io.files import naming
from napari_shadow.io.folders import (
    Companions,
    Source,
    find_sources,
    images_in,
    refuse_to_overwrite,
)
from napari_shadow.io.models import Model

FORMATS = {"png": ".png", "tif": ".tif", "tiff": ".tiff", "jpg": ".jpg", "jpeg": ".jpeg"}


@dataclass
class Report:
    written: int = 0
    failures: list[str] = field(default_factory=list)


def _for_each(sources: list[Source], process: Callable[[Source], None]) -> Work[Report]:
    report = Report()
    for done, source in enumerate(sources):
        yield Progress(source.path.name, done / len(sources))
        try:
            with naming(source.path):
                process(source)
            report.written += 1
        except ShadowError as error:
            report.failures.append(str(error))
    return report


def detect_files(
    inputs: list[Path],
    output: Path,
    method: str | None,
    model: Model | None,
    device: str,
    sensitivity: float = 0.5,
    probabilities: Path | None = None,
    options: dict[str, Any] | None = None,
) -> Work[Report]:
    options = options or {}
    # Settings that would fail on every file are refused once.
    method = jobs.detector_name(method, model)
    jobs.check_options(method, options)
    choose_device(device)
    shifted(0.5, sensitivity)
    folders = [output] if probabilities is None else [output, probabilities]
    sources = find_sources(inputs, folders)
    results = [source.result(folder, ".png") for source in sources for folder in folders]
    refuse_to_overwrite([source.path for source in sources], results)

    def process(source: Source) -> None:
        photo = as_photo(photos.read_photo(source.path).pixels)
        found = finish(jobs.detect(photo, method, model, device, None, sensitivity, **options))
        photos.write_mask(source.result(output, ".png"), found.mask)
        if probabilities:
            photos.write_fraction(source.result(probabilities, ".png"), found.probability)

    return (yield from _for_each(sources, process))


def remove_files(
    inputs: list[Path],
    output: Path,
    method: str,
    model: Model | None,
    device: str,
    adjustment: Adjustment,
    masks: Path | None = None,
    detector: str | None = None,
    file_format: str | None = None,
    mattes: Path | None = None,
) -> Work[Report]:
    look_up(methods.REMOVERS, method, "remover")
    detector = jobs.detector_name(detector, model)
    choose_device(device)
    asked = look_up(FORMATS, file_format.lower(), "format") if file_format else None
    sources = find_sources(inputs, [folder for folder in (output, masks, mattes) if folder])
    companions = Companions(masks) if masks else None

    def result_of(source: Source) -> Path:
        suffix = source.path.suffix.lower()
        return source.result(
            output, asked or (suffix if suffix in photos.TIFF_SUFFIXES else ".png")
        )

    kept = [source.path for source in sources] + (images_in(masks) if masks else [])
    extras = [source.result(mattes, ".png") for source in sources] if mattes else []
    refuse_to_overwrite(kept, [*map(result_of, sources), *extras])

    def process(source: Source) -> None:
        file = photos.read_photo(source.path)
        photo = as_photo(file.pixels)
        mask = matte = None
        if companions:
            given = photos.read_photo(companions.require(source)).pixels
            mask, matte = as_mask(given, photo.shape), as_matte(given, photo.shape)
        removal = finish(jobs.estimate_removal(photo, mask, method, model, device, detector))
        pixels = with_pixels(file.pixels, photo, restore(removal, adjustment, matte))

        photos.write_photo(result_of(source), replace(file, pixels=pixels))
        if mattes:
            blocked = full_matte(removal) if matte is None else matte
            photos.write_fraction(source.result(mattes, ".png"), blocked)

    return (yield from _for_each(sources, process))
