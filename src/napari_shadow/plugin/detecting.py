"""The Detect shadows widget's work, which runs off the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from napari_shadow.core.detection.result import (
    Analysis,
    Detection,
    conclude,
)
from napari_shadow.core.masks import as_strokes
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work

if TYPE_CHECKING:
    from napari_shadow.io.models import ModelSource


@dataclass(frozen=True)
class Detected:
    setup: tuple[str, ModelSource, str]  # method, model and device
    photo: Photo
    analysis: Analysis
    found: Detection


def detect(
    read: Callable[[], Photo],
    setup: tuple[str, ModelSource, str],
    strokes: Any,
    earlier: Detected | None,
) -> Work[Detected]:
    from napari_shadow import jobs
    from napari_shadow.io.models import resolve

    method, model, device = setup
    if not earlier:
        yield Progress("Reading the photo", 0)

    def run(photo: Photo) -> Work[Detected]:
        analysis = (
            earlier.analysis
            if earlier
            else (yield from jobs.analyse(photo, method, resolve(model)))
        )
        marks = None if strokes is None else as_strokes(strokes, photo.shape)
        return Detected(setup, photo, analysis, conclude(photo, analysis, marks))

    return (yield from jobs.on_device(device, earlier.photo if earlier else read(), run))
