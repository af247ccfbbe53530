"""The files beside an image that say where it lies, or where it has no data."""

import os
from pathlib import Path

AUXILIARY, MASK, OVERVIEWS = ".aux.xml", ".msk", ".ovr"


def world_file(path: Path) -> Path:
    """As .pgw is for .png."""
    suffix = path.suffix.lower()
    return path.with_suffix(f".{suffix[1:2]}{suffix[-1:]}w")


def auxiliary_file(path: Path) -> Path:
    return path.with_name(path.name + AUXILIARY)


def existing(path: Path, stem: str, endings: list[str]) -> list[Path]:
    """GDAL looks for each ending in lower and in upper case."""
    names = dict.fromkeys(stem + case for end in endings for case in (end.lower(), end.upper()))
    return [path.with_name(name) for name in names if os.path.isfile(path.with_name(name))]  # noqa: PTH113 (it never raises)


def beside(path: Path) -> list[Path]:
    endings = [world_file(path).suffix, f"{path.suffix}w", ".wld", ".tab", ".rpb", "_rpc.txt"]
    return existing(path, path.stem, endings) + existing(path, path.name, [AUXILIARY, MASK])
