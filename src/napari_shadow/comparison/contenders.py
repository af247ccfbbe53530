"""The things that are compared: methods, saved models, and other tools' results."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core import methods, metrics
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.masks import as_mask
from napari_shadow.core.photo import Photo, as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.removal.lighting import Adjustment
from napari_shadow.core.rendering import render_scene
from napari_shadow.io.folders import Companions, InputFile
from napari_shadow.io.models import Model
from napari_shadow.io.photos import read_photo


@dataclass(frozen=True)
class Case:
    photo: Photo
    truth: np.ndarray | None = None
    free: Photo | None = None
    source: InputFile | None = None


@cache
def _practice_case() -> Case:
    scene = render_scene()
    return Case(as_photo(scene.image), scene.mask)


@dataclass(frozen=True)
class Outcome:
    mask: np.ndarray | None = None
    probability: np.ndarray | None = None
    threshold: float | None = None
    relit: Photo | None = None
    seconds: float | None = None
    errors: metrics.Sums | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Contender:
    name: str
    removes: bool
    produce: Callable[[Case], Outcome]
    timed: bool = False

    def warm_up(self) -> None:
        """So that the first photo's time leaves out loading and compiling."""
        if self.timed:
            self.produce(_practice_case())

    def attempt(self, case: Case, *, native: bool = False) -> Outcome:
        """Run and score. A refusal, as of a grey photo, becomes the outcome's `problem`."""
        started = time.perf_counter()
        try:
            outcome = self.produce(case)
        except ShadowError as error:
            return Outcome(problem=str(error))
        seconds = time.perf_counter() - started if self.timed else None
        errors: metrics.Sums | None = None
        if case.truth is not None and outcome.mask is not None:
            errors = metrics.mask_errors(outcome.mask, case.truth, case.photo.valid)
        elif case.truth is not None and outcome.relit and case.free:
            errors = metrics.removal_errors(outcome.relit, case.free, case.truth, native=native)
        return replace(outcome, seconds=seconds, errors=errors)


def from_method(
    method: str,
    model: Model | None = None,
    device: str = "auto",
    detector: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
) -> Contender:
    """A remover gets `detector`'s masks if one is named, else the true ones if there are any."""
    look_up(methods.DETECTORS | methods.REMOVERS, method, "method")
    removes = method in methods.REMOVERS
    if not removes:
        jobs.check_options(jobs.detector_name(method, model), options or {})
    elif detector:
        jobs.detector_name(detector, model)

    def detect(case: Case) -> Outcome:
        start = partial(jobs.detect, method=method, model=model, **options or {})
        found = finish(jobs.on_device(device, case.photo, start))
        return Outcome(found.mask, found.probability, found.threshold)

    def remove(case: Case) -> Outcome:
        choices = None if detector else case.truth, method, model, detector, Adjustment()
        work = jobs.on_device(device, case.photo, lambda photo: jobs.remove(photo, *choices))
        colours = np.ascontiguousarray(finish(work)[..., : case.photo.pixels.shape[2]])
        return Outcome(relit=replace(case.photo, pixels=colours))

    return Contender(name or method, removes, remove if removes else detect, timed=True)


def from_arrays(name: str, removes: bool, fetch: Callable[[Case], Any]) -> Contender:
    def produce(case: Case) -> Outcome:
        if not removes:
            return Outcome(as_mask(fetch(case), case.photo.shape))
        relit = as_photo(fetch(case))
        if relit.shape != case.photo.shape:
            raise ShadowError("The result is not the same size as the photo.")
        return Outcome(relit=relit)

    return Contender(name, removes, produce)


def from_folder(files: Companions, removes: bool) -> Contender:
    def fetch(case: Case) -> np.ndarray:
        assert case.source
        return read_photo(files.require(case.source)).pixels

    return from_arrays(files.folder.resolve().name, removes, fetch)


def with_distinct_names(contenders: list[Contender]) -> list[Contender]:
    named: dict[str, Contender] = {}
    for contender in contenders:
        name = contender.name
        while name in named:
            name += "′"
        named[name] = replace(contender, name=name)
    return list(named.values())
