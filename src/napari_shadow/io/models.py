"""`.shadowmodel` files, and the bundled models."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.model import ModelParts
from napari_shadow.io.archive import read_archive, write_archive
from napari_shadow.io.files import reading, writing

FORMAT = "shadowmodel"
VERSION = 1
LARGEST_CONTENT = 2**30
WEIGHTS = Path(__file__).parents[1] / "weights"
BUNDLED = ("deep", "illumination", "extended", "paper")


@dataclass(frozen=True, repr=False)
class Model(ModelParts):
    """What `train` and `load_model` return."""

    def save(self, path: str | PathLike[str]) -> None:
        with writing(Path(path)) as file:
            write_archive(file, FORMAT, VERSION, self)

    def __repr__(self) -> str:
        return f"<Model for {self.method}, trained on {self.photos} photos>"


ModelSource = Model | str | PathLike[str] | None


def load_model(path: str | PathLike[str]) -> Model:
    """Read a `.shadowmodel` file, or a bundled model by its name, such as "paper"."""
    if path in BUNDLED:
        return _bundled(str(path))
    with reading(Path(path), "a napari-shadow model") as file:
        return read_archive(file, FORMAT, VERSION, Model, LARGEST_CONTENT, finite=True)


@cache
def _bundled(name: str) -> Model:
    return load_model(WEIGHTS / f"{name}.{FORMAT}")


def resolve(source: ModelSource) -> Model | None:
    if source is None or isinstance(source, Model):
        return source
    if not isinstance(source, str | PathLike):
        raise ShadowError(f"A model is a Model or a file's path, not {type(source).__name__}.")
    return load_model(source)
