"""Each task as a generator of progress. The API, the command line and the widgets all run these."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from napari_shadow.core import methods
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import Analysis, Detection, conclude
from napari_shadow.core.devices import run_on
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.methods import MethodSource
from napari_shadow.core.outside import name_of
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.core.removal.lighting import Removal, Repaint
from napari_shadow.core.removal.other_bands import with_other_bands
from napari_shadow.core.training.examples import Example, TrainingSettings
from napari_shadow.io.models import Model, load_model


def on_device[T](device: str, photo: Photo, start: Callable[[Photo], Work[T]]) -> Work[T]:
    """Run `start` with the photo on the device asked for. The other photo jobs go inside it."""
    return run_on(device, photo.shape[0] * photo.shape[1], lambda chosen: start(photo.on(chosen)))


def detector_name(method: MethodSource | None, model: Model | None) -> MethodSource:
    """The detector asked for, else the one that `model` was trained for, else the default."""
    if model and model.method not in methods.DETECTORS:
        model = None  # it holds only a remover
    name = method or (model.method if model else methods.DEFAULT_DETECTOR)
    part = look_up(methods.DETECTORS, name, "detector").part
    if model and part and getattr(model, part) is None:
        raise ShadowError(f"This model was trained for {model.method}, and cannot run {name}.")
    return name


def check_options(name: MethodSource, options: dict[str, Any]) -> None:
    if unknown := sorted(options.keys() - methods.DETECTORS[name].options):
        raise ShadowError(f"The detector {name_of(name)} has no option {unknown[0]!r}.")


def part_for(method: methods.Method, model: Model | None) -> Any:
    if method.part is None or method.bundled is None:
        return None
    return getattr(model, method.part, None) or getattr(load_model(method.bundled), method.part)


def analyse(
    photo: Photo, method: MethodSource | None, model: Model | None, **options: Any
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
    method: MethodSource | None,
    model: Model | None,
    strokes: np.ndarray | None = None,
    sensitivity: float = 0.5,
    **options: Any,
) -> Work[Detection]:
    analysis = yield from as_subtask(analyse(photo, method, model, **options), 0, 0.8)
    yield Progress("Refining the edges", 0.8)
    return conclude(photo, analysis, strokes, sensitivity)


def estimate_removal(
    photo: Photo,
    mask: np.ndarray | None,
    method: MethodSource | None,
    model: Model | None,
) -> Work[Removal]:
    remover = look_up(methods.REMOVERS, method or methods.DEFAULT_REMOVER, "remover")
    assert mask is not None or not remover.needs_mask
    if mask is not None:
        mask = mask if photo.valid is None else mask & photo.valid
        if not mask.any():
            return Repaint.nothing(photo)
    run = methods.load(remover.function)
    needed = remover, *(methods.REMOVERS[name] for name in remover.helpers)
    removal = yield from run(photo, mask, *(part_for(method, model) for method in needed))
    return with_other_bands(removal)


def train(
    examples: Sequence[Example],
    method: str,
    settings: TrainingSettings,
    device: str,
    base: Model | None = None,
) -> Work[Model]:
    detector = look_up(methods.DETECTORS, method, "detector")
    if (trainer := detector.trainer) is None:
        reason = (
            "is not ours, so it cannot be trained here" if detector.outside else "needs no training"
        )
        raise ShadowError(f"The detector {name_of(method)} {reason}.")
    if not len(examples):
        raise ShadowError("Training needs at least one photo.")
    start = part_for(methods.DETECTORS[detector_name(method, base)], base)

    def fit(chosen: Device) -> Work[dict[str, Any]]:
        return methods.load(trainer)(examples, settings, chosen, start)

    parts = yield from run_on(device, None, fit)
    return Model(method, len(examples), **parts)
