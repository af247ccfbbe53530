"""The table of methods. An entry here appears in the API, the command line and the widgets."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    summary: str
    function: str  # "module:name" within the core, imported on first use so that start-up is quick
    part: str | None = None  # the field of a model that it needs
    bundled: str | None = None  # the bundled model that has that field
    trainer: str | None = None
    options: tuple[str, ...] = ()
    needs_mask: bool = True  # of a remover


def load(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    return getattr(import_module(f"napari_shadow.core.{module}"), name)


DETECTORS = {
    "deep": Method(
        "A neural network that tells shadows from dark objects; the most accurate",
        "detection.deep:analyse",
        "deep",
        "deep",
        "training.deep:train",
    ),
    "lookop-mrf": Method(
        "LooKOP's region classifier in an MRF, so that neighbouring regions agree",
        "detection.lookop:analyse_with_mrf",
        "lookop",
        "extended",
        "training.lookop:train",
    ),
    "lookop": Method(
        "LooKOP's region classifier alone",
        "detection.lookop:analyse",
        "lookop",
        "extended",
        "training.lookop:train",
    ),
    "chromaticity": Method(
        "Lu and Drew's MRF on the colour of the light; needs colour, and no training",
        "detection.chromaticity:analyse",
        options=("angle", "patches", "weight", "beta", "form", "solver", "seed"),
    ),
}
REMOVERS = {
    "illumination": Method(
        "Restores the light through a soft matte and a light field; the most accurate",
        "removal.illumination:estimate",
        "illumination",
        "illumination",
    ),
    "relight": Method(
        "Relights each shaded region from a lit neighbour of the same material",
        "removal.relight:estimate",
        "relight",
        "extended",
    ),
    "page": Method(
        "Evens the light on a document or a whiteboard, and keeps its print; needs no mask",
        "removal.page:estimate",
        "deep",
        "deep",
        needs_mask=False,
    ),
}
DEFAULT_DETECTOR = next(iter(DETECTORS))
DEFAULT_REMOVER = next(iter(REMOVERS))
