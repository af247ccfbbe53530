"""Each task as a generator of progress. The API, the command line and the widgets all run these."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from napari_shadow.core import methods
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import Analysis, Detection, conclude
from napari_shadow.core.devices import run_on
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work, portion
from napari_shadow.core.removal.lighting import Adjustment, Removal, Repaint, restore
from napari_shadow.core.removal.other_bands import with_other_bands
from napari_shadow.core.training.examples import Example, TrainingSettings
from napari_shadow.io.models import Model, load_model

T = TypeVar("T")


def on_device(device: str, photo: Photo, start: Callable[[Photo], Work[T]]) -> Work[T]:
    """Run `start` with the photo on the device asked for. The other photo jobs go inside it."""
    return run_on(device, photo.shape[0] * photo.shape[1], lambda chosen: start(photo.on(chosen)))


def detector_name(method: str | None, model: Model | None) -> str:
    """The detector asked for, else the one that `model` was trained for, else the default."""
    if model and model.method not in methods.DETECTORS:
        model = None  # it holds only a remover
    name = method or (model.method if model else methods.DEFAULT_DETECTOR)
    part = look_up(methods.DETECTORS, name, "detector").part
    if model and part and getattr(model, part) is None:
        raise ShadowError(f"This model was trained for {model.method}, and cannot run {name}.")
    return name


def check_options(name: str, options: dict[str, Any]) -> None:
    if unknown := sorted(options.keys() - methods.DETECTORS[name].options):
        raise ShadowError(f"The detector {name} has no option {unknown[0]!r}.")


def part_for(method: methods.Method, model: Model | None) -> Any:
    if method.part is None or method.bundled is None:
        return None
    return getattr(model, method.part, None) or getattr(load_model(method.bundled), method.part)


def analyse(
    photo: Photo, method: str | None, model: Model | None, **options: Any
) -> Work[Analysis]:
    name = detector_name(method, model)
    detector = methods.DETECTORS[name]
    check_options(name, options)
    if "form" in detector.options and model and model.lookop:
        options.setdefault("form", model.lookop.form)  # so "paper" means as published throughout
    run = methods.load(detector.function)
    return (yield from run(photo, part_for(detector, model), **options))


def detect(
    photo: Photo,
    method: str | None,
    model: Model | None,
    strokes: np.ndarray | None = None,
    sensitivity: float = 0.5,
    **options: Any,
) -> Work[Detection]:
    analysis = yield from portion(analyse(photo, method, model, **options), 0, 0.8)
    yield Progress("Refining the edges", 0.8)
    return conclude(photo, analysis, strokes, sensitivity)


def estimate_removal(
    photo: Photo,
    mask: np.ndarray | None,
    method: str | None,
    model: Model | None,
    detector: str | None = None,
) -> Work[Removal]:
    remover = look_up(methods.REMOVERS, method or methods.DEFAULT_REMOVER, "remover")
    start = 0.0
    if mask is None and remover.needs_mask:
        start = 0.5
        mask = (yield from portion(detect(photo, detector, model), 0, start)).removable
    if mask is not None:
        mask = mask if photo.valid is None else mask & photo.valid
        if not mask.any():
            return Repaint.nothing(photo)
    run = methods.load(remover.function)
    removal = yield from portion(run(photo, mask, part_for(remover, model)), start, 1)
    return with_other_bands(removal)


def remove(
    photo: Photo,
    mask: np.ndarray | None,
    method: str | None,
    model: Model | None,
    detector: str | None,
    adjustment: Adjustment,
    matte: np.ndarray | None = None,
) -> Work[np.ndarray]:
    removal = yield from portion(estimate_removal(photo, mask, method, model, detector), 0, 0.8)
    yield Progress("Restoring the light", 0.8)
    return restore(removal, adjustment, matte)


def train(
    examples: Sequence[Example],
    method: str,
    settings: TrainingSettings,
    device: str,
    base: Model | None = None,
) -> Work[Model]:
    trainer = look_up(methods.DETECTORS, method, "detector").trainer
    if trainer is None:
        raise ShadowError(f"The detector {method} needs no training.")
    if not len(examples):
        raise ShadowError("Training needs at least one photo.")
    start = part_for(methods.DETECTORS[detector_name(method, base)], base)

    def fit(chosen: Device) -> Work[dict[str, Any]]:
        return methods.load(trainer)(examples, settings, chosen, start)

    parts = yield from run_on(device, None, fit)
    return Model(method, len(examples), **parts)
