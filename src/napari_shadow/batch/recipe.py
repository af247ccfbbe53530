"""What to do to each photo. It holds names and paths only, so that it can travel to a worker."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from napari_shadow import jobs
from napari_shadow.core import methods
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import OK, Detection, shifted
from napari_shadow.core.devices import choose_device
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Work, finish
from napari_shadow.core.removal.lighting import Adjustment, Removal
from napari_shadow.io import models, sidecars
from napari_shadow.io.files import stamp
from napari_shadow.io.folders import Source
from napari_shadow.io.photos import TIFF_SUFFIXES

T = TypeVar("T")
FORMATS = {"png": ".png", "tif": ".tif", "tiff": ".tiff", "jpg": ".jpg", "jpeg": ".jpeg"}
MOST_REDUCTION = 8
_gpu_turn = Lock()  # a 12 MP photo takes about 1.4 GB of the card, so the threads take turns


@lru_cache(maxsize=2)
def _load(name: str, _changed: object) -> models.Model:
    return models.load_model(name)


@dataclass(frozen=True)
class Recipe:
    output: Path
    remover: str | None = None  # None only detects
    detector: str | None = None
    model: str | None = None
    device: str = "auto"
    sensitivity: float = 0.5
    options: dict[str, Any] = field(default_factory=dict)
    adjustment: Adjustment = field(default_factory=Adjustment)
    masks: Path | None = None
    soft_output: Path | None = None  # for probabilities, or mattes
    file_format: str | None = None
    bands: tuple[int, ...] | None = None
    reduction: int | None = None  # at which mosaics are analysed
    remover_model: str | None = None  # if it is not `model`

    @property
    def needs_mask(self) -> bool:
        return not self.remover or methods.REMOVERS[self.remover].needs_mask

    def load_model(self, name: str | None = None) -> models.Model | None:
        name = name or self.model
        return _load(name, str(stamp(Path(name)))) if name else None

    def detect(self, photo: Photo) -> Work[Detection]:
        choices = self.detector, self.load_model(), None, self.sensitivity
        return jobs.detect(photo, *choices, **self.options)

    def estimate_removal(self, photo: Photo, mask: np.ndarray | None) -> Work[Removal]:
        return jobs.estimate_removal(photo, mask, self.remover, self.load_model(self.remover_model))

    def run(self, photo: Photo, start: Callable[[Photo], Work[T]]) -> T:
        on_cpu = choose_device(self.device, photo.shape[0] * photo.shape[1]).name == "cpu"
        with nullcontext() if on_cpu else _gpu_turn:
            return finish(jobs.on_device(self.device, photo, start))

    def checked(self) -> "Recipe":
        """Refuse once what would fail on every file, and settle the defaults and the paths."""
        detector = jobs.detector_name(self.detector, self.load_model())
        jobs.check_options(detector, self.options)
        choose_device(self.device, pixels=0)
        shifted(0.5, self.sensitivity)
        if self.remover:
            look_up(methods.REMOVERS, self.remover, "remover")
        if self.file_format:
            look_up(FORMATS, self.file_format.lower(), "format")
        if self.reduction is not None and not 1 <= self.reduction <= MOST_REDUCTION:
            raise ShadowError(f"The reduction must be from 1 to {MOST_REDUCTION}.")
        is_file = self.model and self.model not in models.BUNDLED
        return replace(
            self,
            detector=detector,
            model=str(Path(self.model or "").absolute()) if is_file else self.model,
            output=self.output.absolute(),
            soft_output=self.soft_output and self.soft_output.absolute(),
        )

    def fingerprint(self) -> str:
        """Equal for runs that give equal results."""
        weights = [*sorted(models.WEIGHTS.iterdir()), Path(self.model or "-")]
        facts = asdict(self) | {"device": None}, version("napari-shadow"), [*map(stamp, weights)]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def result(self, source: Source, *, as_tiff: bool = False) -> Path:
        own = source.path.suffix.lower()
        if as_tiff:
            return source.result(self.output, own if own in TIFF_SUFFIXES else ".tif")
        if self.file_format:
            return source.result(self.output, FORMATS[self.file_format.lower()])
        if self.remover and own in {*TIFF_SUFFIXES, ".exr"}:  # PNG cannot hold an EXR's floats
            return self.result(source, as_tiff=True)
        return source.result(self.output, ".png")

    def possible_results(self, source: Source) -> set[Path]:
        result = self.result(source)
        if source.path.suffix.lower() not in {*TIFF_SUFFIXES, ".zarr"} and not sidecars.beside(
            source.path
        ):
            return {result}
        beside = sidecars.world_file(result), sidecars.auxiliary_file(result)
        has_sidecars = self.remover and result.suffix not in TIFF_SUFFIXES
        return {result, self.result(source, as_tiff=True), *(beside if has_sidecars else ())}

    def possible_soft_results(self, source: Source) -> set[Path]:
        folder = self.soft_output
        return {source.result(folder, suffix) for suffix in (".png", ".tif")} if folder else set()


@dataclass(frozen=True)
class Done:
    """What came of one photo."""

    fraction: float | None = None
    expected_fraction: float | None = None
    written: tuple[Path, ...] = ()
    status: str = OK
    note: str = ""
    problem: str | None = None
    device: Device | None = None
    is_refused: bool = False  # because its result would have replaced a file that is not ours
    lost: tuple[str, ...] = ()  # the metadata that its results lack

    @property
    def notes(self) -> list[str]:
        losses = (f"Results do not keep {what}." for what in dict.fromkeys(self.lost))
        return [*filter(None, [self.note]), *losses]
