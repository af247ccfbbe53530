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


def load(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    return getattr(import_module(f"napari_shadow.core.{module}"), name)


DETECTORS = {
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
}
REMOVERS = {
    "relight": Method(
        "Relights each shaded region from a lit neighbour of the same material",
        "removal.relight:estimate",
        "relight",
        "extended",
    ),
}
DEFAULT_DETECTOR = next(iter(DETECTORS))
DEFAULT_REMOVER = next(iter(REMOVERS))
