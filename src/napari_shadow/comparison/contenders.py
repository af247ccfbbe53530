"""The things that are compared: methods, saved models, and other tools' results."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.comparison.cases import Case
from napari_shadow.comparison.measures import Errors, score_mask, score_removal
from napari_shadow.core import methods
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.masks import MOST_LABELS, as_mask, as_probability
from napari_shadow.core.outside import LoadError
from napari_shadow.core.photo import Photo, as_photo
from napari_shadow.core.progress import finish
from napari_shadow.core.rendering import render_scene
from napari_shadow.engine.arrays import compute
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.io.datasets import photo_like
from napari_shadow.io.files import digest, naming
from napari_shadow.io.folders import Companions
from napari_shadow.io.models import BUNDLED, Model, load_model
from napari_shadow.io.photos import PhotoFile, mask_values, read_photo
from napari_shadow.io.sources import array_mask, file_source

PHOTO, TRUE_MASK, TRUE_FREE = "photo", "true mask", "true shadow-free"  # columns of every figure
MAP_THRESHOLD = 0.5


@cache
def _practice_case() -> Case:
    scene = render_scene()
    return Case(PhotoFile(scene.image), as_photo(scene.image), scene.mask)


@dataclass(frozen=True)
class Answer:
    mask: np.ndarray | None = None
    probability: np.ndarray | None = None
    threshold: float | None = None
    known: np.ndarray | None = None  # where a mask read from a file has data
    relit: Photo | None = None
    seconds: float | None = None
    errors: Errors = field(default_factory=dict)
    problem: str | None = None

    def without_pixels(self) -> Answer:
        return replace(self, mask=None, probability=None, known=None, relit=None)


@dataclass(frozen=True)
class Contender:
    name: str
    removes: bool
    produce: Callable[[Case], Answer]
    origin: str  # the package, model or folder that it comes from
    timed: bool = False
    masks: str | None = "unknown"  # that a remover works from; None for the true ones

    def warm_up(self) -> None:
        """So that the first photo's time leaves out loading and compiling."""
        if self.timed:
            with suppress(ShadowError):  # it is reported if a real photo meets it too
                self.produce(_practice_case())

    def attempt(self, case: Case, *, native: bool = False) -> Answer:
        """Run and score. A refusal, as of a grey photo, becomes the outcome's `problem`."""
        started = time.perf_counter()
        try:
            outcome = self.produce(case)
        except ShadowError as error:
            return Answer(problem=str(error))
        seconds = time.perf_counter() - started if self.timed else None
        if outcome.relit:
            errors = score_removal(case, outcome.relit, native=native)
        else:
            assert outcome.mask is not None
            errors = score_mask(case, outcome.mask, outcome.known)
        return replace(outcome, seconds=seconds, errors=errors)


def from_method(
    method: str,
    model: Model | None = None,
    device: str = "auto",
    detector: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
    *,
    removes: bool | None = None,
    model_file: str | Path | None = None,
) -> Contender:
    """A remover gets `detector`'s masks if one is named, else the true ones if there are any.

    `removes` is needed only for a name that another package gives to both kinds of method.
    """
    entry = look_up(methods.DETECTORS | methods.REMOVERS, method, "method")
    removes = method not in methods.DETECTORS if removes is None else removes
    if removes:
        choices = Choices(detector=detector, remover=method, model=model, device=device)
        if detector:
            _origin(methods.DETECTORS[choices.detector_name])
    else:
        entry = methods.DETECTORS[method]
        choices = Choices(detector=method, model=model, device=device, options=options or {})
        choices.check()
    masks = "none" if not entry.needs_mask else f"found by {detector}" if detector else None

    def detect(case: Case) -> Answer:
        found = finish(compute(file_source(case.file), choices)).detection
        assert found
        return Answer(found.mask, found.probability, found.threshold)

    def remove(case: Case) -> Answer:
        given = None if masks or case.truth is None else array_mask(case.truth, case.photo.shape)
        relit = finish(compute(file_source(case.file), choices, Marks(given))).relit
        assert relit
        return Answer(relit=relit.photo(statistics=case.photo.statistics))

    facts = [_origin(entry), *(f"{key}={value}" for key, value in choices.options.items())]
    if model_file and not entry.outside:
        facts.append(_describe_model(model_file))
    produce = remove if removes else detect
    return Contender(name or method, removes, produce, ", ".join(facts), True, masks)


def _origin(method: methods.Method) -> str:
    """It loads another package's method, so that a broken one is named once and not per photo."""
    if method.outside:
        method.outside.load()
        return method.outside.origin
    return f"napari-shadow {version('napari-shadow')}"


def _describe_model(file: str | Path) -> str:
    if file in BUNDLED:
        return f"the bundled model {file}"
    return f"the model {Path(file).name} (SHA-256 {(digest(Path(file)) or '')[:12]})"


def from_model(file: str, device: str = "auto") -> Contender:
    model = load_model(file)
    return from_method(model.method, model, device, name=Path(file).stem, model_file=file)


def _as_hard_mask(file: PhotoFile, case: Case) -> Answer:
    values, known = mask_values(file)
    return Answer(as_mask(values, case.photo.shape), known=known)


def from_mask(name: str, file: PhotoFile) -> Contender:
    return Contender(name, False, partial(_as_hard_mask, file), "a layer")


def from_folder(files: Companions, removes: bool) -> Contender:
    """Another tool's masks, probability maps or shadow-free photos."""
    holds_maps = cache(lambda: any(map(_is_graded, files.paths)))

    def produce(case: Case) -> Answer:
        assert case.source
        path, shape = files.require(case.source), case.photo.shape
        with naming(path):
            file = read_photo(path)
            if removes:
                return Answer(relit=photo_like(file, case.photo, "result"))
            if not holds_maps():
                return _as_hard_mask(file, case)
            values, known = mask_values(file)
            probability = as_probability(values, shape)
            return Answer(probability > MAP_THRESHOLD, probability, MAP_THRESHOLD, known)

    name = files.folder.resolve().name
    return Contender(name, removes, produce, f"the files in {name}")


def _is_graded(path: Path) -> bool:
    """The whole folder decides, since the faint map of a lit photo looks like a label image."""
    try:
        return len(np.unique(mask_values(read_photo(path))[0])) > MOST_LABELS
    except ShadowError:  # it is named when its photo's turn comes
        return False


def gather(
    makers: Iterable[Callable[[], Contender]], skipped: Callable[[str], object]
) -> list[Contender]:
    """Under distinct names. `skipped` hears of each method that fails to load."""
    named: dict[str, Contender] = {}
    for make in makers:
        try:
            contender = make()
        except LoadError as error:
            skipped(str(error))
            continue
        name = contender.name
        while name in named or name in (PHOTO, TRUE_MASK, TRUE_FREE):
            name += "′"
        named[name] = replace(contender, name=name)
    return list(named.values())
