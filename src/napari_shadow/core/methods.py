"""The table of methods. An entry here appears in the API, the command line and the widgets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

from napari_shadow.core.outside import Outside, installed

MethodSource = str | Callable[..., Any]  # a method's name, or a user's own function


@dataclass(frozen=True)
class Method:
    summary: str
    # Ours is "module:name" within the core, imported on first use so that start-up is quick.
    function: str | Outside
    part: str | None = None  # the field of a model that it needs
    bundled: str | None = None  # the bundled model that has that field
    trainer: str | None = None
    options: tuple[str, ...] = ()
    needs_mask: bool = True  # of a remover
    helpers: tuple[str, ...] = ()  # other removers, whose models it is given after its own

    @property
    def outside(self) -> Outside | None:
        return self.function if isinstance(self.function, Outside) else None


def load(function: str | Outside) -> Callable[..., Any]:
    if isinstance(function, Outside):
        return partial(load(f"outside_calls:run_{function.kind}"), function)
    module, name = function.split(":")
    return getattr(import_module(f"napari_shadow.core.{module}"), name)


def parse_options(options: list[str] | None) -> dict[str, Any]:
    """From words such as "beta=0.7"."""
    parsed: dict[str, Any] = {}
    for name, _, value in (option.partition("=") for option in options or ()):
        try:
            parsed[name] = float(value)
        except ValueError:
            parsed[name] = value
    return parsed


class MethodTable(Mapping[Any, Method]):
    """Our methods, and then other packages'. A function is also a key, which stands for itself.

    Installed packages are searched only for a full list, or for a name that is not ours.
    """

    def __init__(self, kind: str, own: dict[str, Method]) -> None:
        self.kind, self.own = kind, own

    @cached_property
    def _listing(self) -> tuple[dict[str, Method], list[str]]:
        listed, clashes = dict(self.own), []
        for found in installed(self.kind):
            if found.name in listed or found.name in _DETECTORS | _REMOVERS:
                clashes.append(f"{found.title} is left out, because that name is taken.")
            else:
                listed[found.name] = Method(f"From {found.origin}", found)
        return listed, clashes

    def problems(self) -> list[str]:
        """Why some of other packages' methods cannot run. This imports them all."""
        found = (method.outside.problem() for method in self.values() if method.outside)
        return [*filter(None, found), *self._listing[1]]

    def __getitem__(self, key: MethodSource) -> Method:
        if callable(key):
            return Method("A function", Outside.of_function(self.kind, key))
        return self.own.get(key) or self._listing[0][key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listing[0])

    def __len__(self) -> int:
        return len(self._listing[0])

    def __or__(self, other: MethodTable) -> dict[str, Method]:
        return self._listing[0] | other._listing[0]


_DETECTORS = {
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
_REMOVERS = {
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
        helpers=("illumination",),
    ),
}
DETECTORS = MethodTable("detector", _DETECTORS)
REMOVERS = MethodTable("remover", _REMOVERS)
DEFAULT_DETECTOR = next(iter(_DETECTORS))
DEFAULT_REMOVER = next(iter(_REMOVERS))
