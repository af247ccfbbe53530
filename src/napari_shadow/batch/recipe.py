"""What to do to each photo. It holds names and paths only, so that it can travel to a worker."""

import hashlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from napari_shadow.batch import photogrammetry
from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import LEFT_ALONE, OK
from napari_shadow.core.devices import choose_device
from napari_shadow.core.errors import ShadowError, look_up
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.tally import Tally
from napari_shadow.io import models, sidecars
from napari_shadow.io.files import stamp
from napari_shadow.io.folders import InputFile
from napari_shadow.io.ledger import OccupiedError
from napari_shadow.io.photos import TIFF_SUFFIXES
from napari_shadow.io.series import Timing

FORMATS = {"png": ".png", "tif": ".tif", "tiff": ".tiff", "jpg": ".jpg", "jpeg": ".jpeg"}
_gpu = Lock()


def gpu_turn(choices: Choices, shape: tuple[int, int]) -> AbstractContextManager:
    """A 12 MP photo takes about 1.4 GB of the card, so the threads take turns."""
    on_cpu = choose_device(choices.device, shape[0] * shape[1]).name == "cpu"
    return nullcontext() if on_cpu else _gpu


@dataclass(frozen=True)
class Recipe(Choices):
    output: Path
    _: KW_ONLY
    detector: str | None = None
    remover: str | None = None
    model: str | None = None
    masks: Path | None = None
    soft_output: Path | None = None  # for probabilities, or mattes
    file_format: str | None = None
    bands: tuple[int, ...] | None = None
    timing: Timing = field(default_factory=Timing)  # of videos and stacks
    mask_for: str | None = None  # a photogrammetry program

    def checked(self) -> Recipe:
        """Refuse once what would fail on every file, and settle the defaults and the paths."""
        self.check()
        choose_device(self.device, pixels=0)
        if self.file_format:
            look_up(FORMATS, self.file_format.lower(), "format")
        if self.mask_for:
            look_up(photogrammetry.NAMES, self.mask_for, "photogrammetry program")
        is_file = self.model and self.model not in models.BUNDLED
        return replace(
            self,
            detector=str(self.detector_name),
            model=str(Path(self.model or "").absolute()) if is_file else self.model,
            output=self.output.absolute(),
            soft_output=self.soft_output and self.soft_output.absolute(),
        )

    def fingerprint(self) -> str:
        """Equal for runs that give equal results."""
        if self.outsiders:
            return uuid4().hex[:16]  # their code or their weights may have changed
        weights = [*sorted(models.WEIGHTS.iterdir()), Path(self.model or "-")]
        facts = asdict(self) | {"device": None}, version("napari-shadow"), [*map(stamp, weights)]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def result(self, source: InputFile, *, as_tiff: bool = False) -> Path:
        own = source.path.suffix.lower()
        if self.mask_for:
            return self.output / photogrammetry.mask_name(self.mask_for, source)
        if as_tiff:
            return source.result(self.output, own if own in TIFF_SUFFIXES else ".tif")
        if self.file_format:
            return source.result(self.output, FORMATS[self.file_format.lower()])
        if self.remover and own in {*TIFF_SUFFIXES, ".exr"}:  # PNG cannot hold an EXR's floats
            return self.result(source, as_tiff=True)
        return source.result(self.output, ".png")

    def possible_results(self, source: InputFile) -> set[Path]:
        result = self.result(source)
        if source.path.suffix.lower() not in {*TIFF_SUFFIXES, ".zarr"} and not sidecars.beside(
            source.path
        ):
            return {result}
        beside = sidecars.world_file(result), sidecars.auxiliary_file(result)
        has_sidecars = self.remover and result.suffix not in TIFF_SUFFIXES
        return {result, self.result(source, as_tiff=True), *(beside if has_sidecars else ())}

    def targets(self, source: InputFile) -> list[Path]:
        return [*self.possible_results(source), *self.possible_soft_results(source)]

    def possible_soft_results(self, source: InputFile) -> set[Path]:
        folder = self.soft_output
        return {source.result(folder, suffix) for suffix in (".png", ".tif")} if folder else set()


@dataclass(frozen=True)
class Outcome:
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
    time: str | float | None = None

    @classmethod
    def failed(cls, source: InputFile, error: Exception) -> Outcome:
        """Whatever it is, one odd file must not end a night's run."""
        text = str(error) if isinstance(error, ShadowError) else f"{type(error).__name__}: {error}"
        problem = text if text.startswith(str(source.path)) else f"{source.path}: {text}"
        return cls(problem=problem, is_refused=isinstance(error, OccupiedError))

    @classmethod
    def of(cls, tally: Tally, **facts: Any) -> Outcome:
        note = LEFT_ALONE if tally.leaves_shade else ""
        return cls(tally.fraction, tally.expected_fraction, status=tally.status, note=note, **facts)

    @property
    def notes(self) -> list[str]:
        losses = (f"Results do not keep {what}." for what in dict.fromkeys(self.lost))
        return [*filter(None, [self.note]), *losses]
