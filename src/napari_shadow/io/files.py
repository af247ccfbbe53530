"""Reading and writing whole files, with errors in plain words."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from napari_shadow.core.errors import ShadowError, in_brief

PARTIAL_PREFIX = ".napari-shadow-partial-"


@contextmanager
def reading(path: Path, kind: str) -> Iterator[BinaryIO]:
    """Open `path`. Whatever a decoder raises inside the block becomes one sentence."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise ShadowError(f"{path} cannot be opened: {error.strerror}.") from error
    with file, decoding(path, kind):
        yield file


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except ShadowError:
            raise
        except MemoryError as error:
            raise ShadowError("This file needs more memory than is free.") from error
        except ImportError as error:
            raise ShadowError(
                f"Its reader is not installed properly ({in_brief(error)})."
            ) from error
        except Exception as error:
            raise ShadowError(f"This file is damaged, or is not {kind}.") from error


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Say which file or photo an error inside the block is about."""
    try:
        yield
    except ShadowError as error:
        if str(error).startswith(str(source)):
            raise
        raise ShadowError(f"{source}: {error}") from error


@contextmanager
def writing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w+b") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ShadowError(f"{path} cannot be written: {error.strerror or error}.") from error


def write_or_step_aside(path: Path, write: Callable[[Path], object]) -> Path:
    """Write a run's summary, as NAME-2 and so on if a spreadsheet has locked or changed it."""
    candidate, number = path, 1
    while True:
        try:
            write(candidate)
            return candidate
        except ShadowError:
            if number > 1 and not os.path.lexists(candidate):
                raise
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")


def stamp(path: Path) -> list[int] | None:
    """Changes when the file, or any file of a zarr folder, does."""
    if not path.exists():
        return None
    found = [p.stat() for p in (path.rglob("*") if path.is_dir() else [path])]
    return [sum(s.st_size for s in found), max((s.st_mtime_ns for s in found), default=0)]


def digest(path: Path) -> str | None:
    """The SHA-256 of a file, or of a zarr folder's files. None if it cannot be read."""
    try:
        if path.is_dir():
            parts = [(part.name, digest(part)) for part in sorted(path.iterdir())]
            return hashlib.sha256(repr(parts).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ShadowError(f"{path} cannot be written: {error.strerror}.") from error


def sweep_partial_files(folder: Path, before: float) -> None:
    """Delete what a killed run was writing: partial files last touched `before` that time."""
    for path in list(folder.rglob(f"{PARTIAL_PREFIX}*")):
        with suppress(OSError):  # another run may finish with it meanwhile
            if max(part.stat().st_mtime for part in (path, *path.glob("*"))) < before:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def check_writable(path: Path) -> None:
    """Refuse before long work, not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ShadowError(f"{path} cannot be written; give a file name in a writable folder.")
