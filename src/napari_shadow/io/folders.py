"""Finding photos in folders, and naming their results."""

import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.files import digest
from napari_shadow.io.ledger import Ledger
from napari_shadow.io.photos import SUFFIXES, TIFF_SUFFIXES, read_photo
from napari_shadow.io.zarrs import is_zarr

Note = Callable[[str], object]


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: Path  # of its results within the output folder, before their suffix
    frame: int | None = None  # if it stands for one frame of a video or a stack

    @property
    def title(self) -> str:
        """What a table calls the file."""
        name = self.name if self.frame is None else self.name.parent
        return name.with_name(self.path.name).as_posix()

    def at(self, frame: int) -> InputFile:
        return InputFile(self.path, self.name / f"{frame:06}", frame)

    def result(self, folder: Path, suffix: str) -> Path:
        return folder / f"{self.name}{suffix}"


def images_in(folder: Path, note: Note = _ignore, others: Sequence[Path] = ()) -> list[Path]:
    """Image files and zarr folders at any depth, except hidden ones such as macOS's `._` twins.

    Links are followed, but last, so that a folder is read once and under its own name. `note`
    hears of whatever is skipped, except for the folders `others`.
    """
    top = folder.resolve()
    seen, barred = {*top.parents}, {other.resolve() for other in others} - {top}
    found, pending = [], deque([folder])
    while pending:
        current = pending.popleft()
        if (real := current.resolve()) in barred:
            continue
        if real in seen:
            note(f"The link {current} was skipped, since it leads back to {real}.")
            continue
        seen.add(real)
        try:
            with os.scandir(current) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError as error:
            note(f"{current} was skipped, since it cannot be opened: {error.strerror}.")
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = current / entry.name
            if os.path.isdir(path) and not is_zarr(path):  # noqa: PTH112 (it never raises)
                (pending.append if entry.is_symlink() else pending.appendleft)(path)
            elif path.suffix.lower() in SUFFIXES or is_zarr(path):
                found.append(path)
            elif entry.is_symlink() and not os.path.exists(path):  # noqa: PTH110
                note(f"The link {path} was skipped, since it leads nowhere.")
    return sorted(found)


def find_sources(
    inputs: list[Path], others: Sequence[Path] = (), note: Note = _ignore
) -> list[InputFile]:
    """Subfolders are mirrored, and files that share a stem keep their suffix in the name.

    `others` are folders of results or masks, which hold no photos even if they lie in an input.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        if not given.exists():
            raise ShadowError(f"{given} does not exist.")
        is_folder = given.is_dir() and not is_zarr(given)
        root = given if is_folder else given.parent
        paths = images_in(given, note, others) if is_folder else [given]
        if not paths:
            raise ShadowError(f"{given} holds no photos.")
        for path in paths:
            found.setdefault(path.absolute(), (path, path.relative_to(root)))
    stems = Counter(_folded(name.with_suffix("")) for _, name in found.values())
    sources: dict[str, InputFile] = {}
    for path, name in found.values():
        stem = name.with_suffix("")
        source = InputFile(path, name if stems[_folded(stem)] > 1 else stem)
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

    def __init__(self, folder: Path, note: Note = _ignore) -> None:
        if not folder.is_dir():
            raise ShadowError(f"{folder} is not a folder.")
        self.folder = folder
        self.by_name: dict[str, list[Path]] = {}
        self.paths = images_in(folder, note)
        for path in self.paths:
            name = _folded(path.relative_to(folder).with_suffix(""))
            self.by_name.setdefault(name, []).append(path)

    def find(self, source: InputFile) -> Path | None:
        # A result has its photo's suffix in its name if that photo had a namesake at the time.
        names = source.name.with_name(source.path.name), source.name
        matches = next(filter(None, (self.by_name.get(_folded(name)) for name in names)), [])
        if len(matches) < 2:
            return matches[0] if matches else None
        if twin := self._choose_twin(matches):
            return twin
        raise ShadowError(
            f"{source.path} matches both {matches[0]} and {matches[1]}; keep only the right one."
        )

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.folder)

    def _choose_twin(self, matches: list[Path]) -> Path | None:
        """`detect` gives a GeoTIFF a PNG and a TIFF mask. One that was corrected counts."""
        png, tiff, *more = sorted(matches, key=lambda path: path.suffix.lower())
        if more or png.suffix.lower() != ".png" or tiff.suffix.lower() not in TIFF_SUFFIXES:
            return None
        if all(map(self._ledger.knows_name, matches)):
            edited = [path for path in matches if not self._ledger.claims_on(path, digest(path))]
            if len(edited) < 2:
                return edited[0] if edited else tiff
        return tiff if np.array_equal(read_photo(png).pixels, read_photo(tiff).pixels) else None

    def require(self, source: InputFile) -> Path:
        if match := self.find(source):
            return match
        name = "of the same name" if source.frame is None else source.name.as_posix()
        raise ShadowError(f"{source.path} has no mask or result {name} in {self.folder}.")


def refuse_to_overwrite(inputs: list[Path], outputs: list[Path]) -> None:
    def identity(path: Path) -> object:
        status = path.stat()
        # Some network and cloud drives give every file the inode 0.
        return (status.st_dev, status.st_ino) if status.st_ino else _folded(path.resolve())

    kept = {identity(path) for path in inputs if path.exists()}
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ShadowError("Two kinds of result would share a name; give each its own folder.")
    for path in outputs:
        if path.exists() and identity(path) in kept:
            raise ShadowError(f"A result would replace the input {path}; choose another folder.")
