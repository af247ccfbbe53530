"""Finding photos in folders, and naming their results."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.mosaics import is_zarr
from napari_shadow.io.photos import SUFFIXES


@dataclass(frozen=True)
class Source:
    path: Path
    name: Path  # of its results within the output folder, before their suffix

    def result(self, folder: Path, suffix: str) -> Path:
        return folder / f"{self.name}{suffix}"


def images_in(folder: Path) -> list[Path]:
    """Image files and zarr folders at any depth, except hidden ones such as macOS's `._` twins."""
    found = []
    for root, folders, files in os.walk(folder):
        arrays = [name for name in folders if is_zarr(Path(root, name))]
        folders[:] = [name for name in folders if name not in arrays and not name.startswith(".")]
        names = [*arrays, *(name for name in files if Path(name).suffix.lower() in SUFFIXES)]
        found += [Path(root, name) for name in names if not name.startswith(".")]
    return sorted(found)


def find_sources(inputs: list[Path], others: Sequence[Path] = ()) -> list[Source]:
    """Subfolders are mirrored, and files that share a stem keep their suffix in the name.

    `others` are folders of results or masks, which hold no photos even if they lie in an input.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        if not given.exists():
            raise ShadowError(f"{given} does not exist.")
        is_folder = given.is_dir() and not is_zarr(given)
        root, paths = (given, images_in(given)) if is_folder else (given.parent, [given])
        for folder in map(Path.resolve, others if is_folder else ()):
            if root.resolve() in folder.parents:
                paths = [path for path in paths if not path.parent.resolve().is_relative_to(folder)]
        if not paths:
            raise ShadowError(f"{given} holds no photos.")
        for path in paths:
            found.setdefault(path.absolute(), (path, path.relative_to(root)))
    stems = Counter(_folded(name.with_suffix("")) for _, name in found.values())
    sources: dict[str, Source] = {}
    for path, name in found.values():
        stem = name.with_suffix("")
        source = Source(path, name if stems[_folded(stem)] > 1 else stem)
        other = sources.setdefault(_folded(source.name), source)
        if other is not source:
            raise ShadowError(
                f"{other.path} and {path} would give results of the same name; "
                "pass the folder that holds both, or rename one."
            )
    return list(sources.values())


def _folded(name: Path) -> str:
    return name.as_posix().casefold()  # many file systems ignore case


class Companions:
    """A folder of masks or shadow-free photos, matched to photos by name."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ShadowError(f"{folder} is not a folder.")
        self.folder = folder
        self.by_name: dict[str, list[Path]] = {}
        self.paths = images_in(folder)
        for path in self.paths:
            name = _folded(path.relative_to(folder).with_suffix(""))
            self.by_name.setdefault(name, []).append(path)

    def find(self, source: Source) -> Path | None:
        matches = self.by_name.get(_folded(source.name), [])
        if len(matches) > 1:
            raise ShadowError(f"{source.path} matches both {matches[0]} and {matches[1]}.")
        return matches[0] if matches else None

    def require(self, source: Source) -> Path:
        if match := self.find(source):
            return match
        raise ShadowError(f"{source.path} has no mask or result of the same name in {self.folder}.")


def refuse_to_overwrite(inputs: list[Path], outputs: list[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    kept = {identity(path) for path in inputs if path.exists()}
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ShadowError("Two kinds of result would share a name; give each its own folder.")
    for path in outputs:
        if path.exists() and identity(path) in kept:
            raise ShadowError(f"A result would replace the input {path}; choose another folder.")
