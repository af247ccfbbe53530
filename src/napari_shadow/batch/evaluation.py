"""Scoring a method on a labelled data set."""

from typing import Any

from napari_shadow import jobs
from napari_shadow.core import methods, metrics
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work, finish
from napari_shadow.core.removal.lighting import Adjustment, restore
from napari_shadow.io.datasets import Entry
from napari_shadow.io.files import naming
from napari_shadow.io.models import Model

Scores = dict[str, float | None]


def score_detector(
    entries: list[Entry],
    method: str,
    model: Model | None,
    device: str,
    options: dict[str, Any] | None = None,
) -> Work[Scores]:
    options = options or {}
    jobs.check_options(method, options)
    total = metrics.MaskErrors()
    for done, entry in enumerate(entries):
        yield Progress(method, done / len(entries))
        example = entry.read()
        with naming(entry.image):
            found = finish(jobs.detect(example.photo, method, model, device, None, 0.5, **options))
        total += metrics.mask_errors(found.mask, example.mask, example.photo.valid)
    return total.summary()


def score_remover(
    entries: list[Entry],
    method: str,
    model: Model | None,
    device: str,
    detector: str | None = None,
    *,
    native: bool = False,
) -> Work[Scores]:
    """On the photos that have a shadow-free twin, from the true masks or from `detector`'s."""
    entries = [entry for entry in entries if entry.free]
    if not entries:
        raise ShadowError(f"Scoring {method} needs shadow-free photos in the folder free.")
    total = metrics.RemovalErrors()
    for done, entry in enumerate(entries):
        yield Progress(method, done / len(entries))
        example = entry.read()
        photo, mask = example.photo, None if detector else example.mask
        with naming(entry.image):
            removal = finish(jobs.estimate_removal(photo, mask, method, model, device, detector))
        result = Photo(restore(removal, Adjustment()), photo.valid, photo.white)
        assert example.free
        total += metrics.removal_errors(result, example.free, example.mask, native=native)
    return total.summary()


def check_methods(names: list[str], model: Model | None, detector: str | None) -> None:
    for name in names:
        look_up(methods.DETECTORS | methods.REMOVERS, name, "method")
    for name in filter(None, [detector, *(name for name in names if name in methods.DETECTORS)]):
        jobs.detector_name(name, model)
