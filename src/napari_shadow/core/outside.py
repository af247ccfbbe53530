"""Methods that are not ours: other packages' entry points, and functions given in Python."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from napari_shadow.core.errors import ShadowError, in_brief


class LoadError(ShadowError):
    """Another package's method cannot be imported."""


@dataclass(frozen=True)
class Outside:
    kind: str  # "detector" or "remover"
    name: str
    origin: str  # the package and its version; empty for a function
    fetch: Callable[[], Any]  # gives the function, and may import it

    @classmethod
    def of_function(cls, kind: str, function: Callable[..., Any]) -> Outside:
        return cls(kind, name_of(function), "", lambda: function)

    @property
    def title(self) -> str:
        return f"The {self.kind} {self.name}" + (f" ({self.origin})" if self.origin else "")

    def load(self) -> Callable[..., Any]:
        try:
            function = self.fetch()
        except (Exception, SystemExit) as error:  # a research script may exit as it is imported
            raise LoadError(f"{self.title} fails to load: {describe(error)}.") from error
        if not callable(function):
            raise LoadError(f"{self.title} fails to load: its entry point is not a function.")
        return function

    def problem(self) -> str | None:
        try:
            self.load()
        except LoadError as error:
            return str(error)
        return None


def name_of(method: str | Callable[..., Any]) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {in_brief(error)}".rstrip(".: ")


def installed(kind: str) -> list[Outside]:
    """By name. Only the packages' metadata is read, and none of their code runs."""
    from importlib.metadata import distributions

    found: dict[tuple[str, str], Outside] = {}
    for package in distributions():
        # `entry_points()` would fail as a whole if any one package's metadata were damaged.
        with suppress(LookupError, OSError, TypeError, ValueError):
            for entry in package.entry_points.select(group=f"napari_shadow.{kind}s"):
                outside = Outside(kind, entry.name, f"{package.name} {package.version}", entry.load)
                found.setdefault((entry.name, package.name), outside)  # the first on the path
    return sorted(found.values(), key=lambda outside: (outside.name, outside.origin))
