"""Frozen dataclasses as a zip of one JSON file and NumPy arrays. Nothing in it is executed."""

import json
import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from napari_shadow.core.errors import ShadowError

MANIFEST = "manifest.json"


def write_archive(file: BinaryIO, kind: str, version: int, content: Any) -> None:
    # Members opened by name carry no date, so equal content gives equal bytes.
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:

        def member(name: str) -> Any:
            return archive.open(name, "w", force_zip64=True)

        def encode(value: Any, name: str) -> Any:
            if is_dataclass(value):
                value = {field.name: getattr(value, field.name) for field in fields(value)}
            if isinstance(value, dict):
                return {key: encode(item, f"{name}/{key}") for key, item in value.items()}
            if isinstance(value, tuple):
                return [encode(item, f"{name}/{index}") for index, item in enumerate(value)]
            if isinstance(value, np.ndarray):
                with member(f"{name}.npy") as stream:
                    np.save(stream, value, allow_pickle=False)
                return f"{name}.npy"
            return value

        manifest = {"format": kind, "version": version, "content": encode(content, "arrays")}
        with member(MANIFEST) as stream:
            stream.write(json.dumps(manifest, indent=1, allow_nan=False).encode())


def read_archive(
    file: BinaryIO, kind: str, version: int, layout: type, largest: int, *, finite: bool
) -> Any:
    """Rebuild a `layout`, checking each value against its annotation."""
    with ZipFile(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > largest:
            raise ShadowError(f"This file unpacks to over the limit of {largest // 2**30} GiB.")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != kind:
            raise ValueError("another kind of archive")
        if manifest["version"] > version:
            raise ShadowError(
                f"This file has format version {manifest['version']} and this release reads "
                f"up to {version}; upgrade napari-shadow."
            )

        def load(name: str) -> np.ndarray:
            with archive.open(name) as stream:
                array = np.load(stream, allow_pickle=False)
                stream.read()  # the checksum is tested at the end of the member
            if array.dtype.kind not in "buif" or (finite and not np.isfinite(array).all()):
                raise ValueError(f"{name} does not hold numbers")
            return array

        return _decode(manifest["content"], layout, load)


def _decode(value: Any, layout: Any, load: Callable[[str], np.ndarray]) -> Any:
    origin, arguments = get_origin(layout), get_args(layout)
    if origin is UnionType and arguments[1] is NoneType:
        return None if value is None else _decode(value, arguments[0], load)
    if origin is dict:
        return {key: _decode(item, arguments[1], load) for key, item in value.items()}
    if origin is tuple:
        return tuple(_decode(item, arguments[0], load) for item in value)
    if isinstance(layout, type) and is_dataclass(layout):
        hints = get_type_hints(layout)
        return layout(**{key: _decode(item, hints[key], load) for key, item in value.items()})
    if layout is np.ndarray:
        return load(value)
    if layout is float:
        if math.isfinite(value):
            return float(value)
    elif isinstance(value, layout):
        return value
    raise ValueError(f"{value!r} is not a valid {layout}")
