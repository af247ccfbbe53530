"""Which methods to run on a picture, and how."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core import methods
from napari_shadow.core.detection.result import Detection, shifted
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.methods import MethodSource
from napari_shadow.core.outside import Outside
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Work, finish
from napari_shadow.core.removal.lighting import Adjustment, Removal
from napari_shadow.io import models
from napari_shadow.io.files import stamp

MOST_REDUCTION = 8


@lru_cache(maxsize=2)
def _load(name: str, _changed: object) -> models.Model:
    return models.load_model(name)


def _loaded(model: models.Model | str | None) -> models.Model | None:
    return _load(model, str(stamp(Path(model)))) if isinstance(model, str) else model


@dataclass(frozen=True, kw_only=True)
class Choices:
    """With models given by name or path, it is small enough to travel to a worker."""

    detector: MethodSource | None = None
    remover: MethodSource | None = None  # None only detects
    model: models.Model | str | None = None
    remover_model: models.Model | str | None = None  # if it is not `model`
    device: str = "auto"
    sensitivity: float = 0.5
    options: dict[str, Any] = field(default_factory=dict)
    adjustment: Adjustment = field(default_factory=Adjustment)
    reduction: int | None = None  # the most that a picture is reduced for its analysis

    def check(self) -> None:
        """Refuse at once what would fail on any picture."""
        jobs.check_options(self.detector_name, self.options)
        shifted(0.5, self.sensitivity)
        if self.remover:
            look_up(methods.REMOVERS, self.remover, "remover")
        for outsider in self.outsiders:
            outsider.load()
        if self.reduction is not None and self.reduction not in range(1, MOST_REDUCTION + 1):
            raise ShadowError(f"The reduction must be from 1 to {MOST_REDUCTION}.")

    @property
    def detector_name(self) -> MethodSource:
        return jobs.detector_name(self.detector, _loaded(self.model))

    @property
    def outsiders(self) -> list[Outside]:
        """The chosen methods that are not ours."""
        remover = [methods.REMOVERS[self.remover]] if self.remover else []
        return [m.outside for m in (methods.DETECTORS[self.detector_name], *remover) if m.outside]

    @property
    def detector_part(self) -> Any:
        return jobs.part_for(methods.DETECTORS[self.detector_name], _loaded(self.model))

    @property
    def needs_mask(self) -> bool:
        return not self.remover or methods.REMOVERS[self.remover].needs_mask

    @property
    def needs_one_view(self) -> bool:
        """Only light fields can be blended, and patches to calibrate on lie in one view."""
        if self.remover in (None, "illumination"):
            return "patches" in self.options
        part = jobs.part_for(methods.REMOVERS[self.remover], self._remover_model)
        return self.remover != "relight" or part.form == "paper"

    @property
    def _remover_model(self) -> models.Model | None:
        return _loaded(self.remover_model or self.model)

    def analyse(self, photo: Photo) -> Work[Any]:
        return jobs.analyse(photo, self.detector, _loaded(self.model), **self.options)

    def detect(self, photo: Photo, strokes: np.ndarray | None = None) -> Work[Detection]:
        model = _loaded(self.model)
        return jobs.detect(photo, self.detector, model, strokes, self.sensitivity, **self.options)

    def estimate_removal(self, photo: Photo, mask: np.ndarray | None) -> Work[Removal]:
        return jobs.estimate_removal(photo, mask, self.remover, self._remover_model)

    def run[T](self, photo: Photo, start: Callable[[Photo], Work[T]]) -> T:
        return finish(jobs.on_device(self.device, photo, start))
