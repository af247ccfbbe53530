"""Frozen dataclasses as a zip of one JSON file and NumPy arrays. Nothing in it is executed."""

import json
import math
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from napari_shadow.core.errors import ShadowError

MANIFEST = "manifest.json"
LARGEST_CONTENT = 2**30


def write_archive(file: BinaryIO, kind: str, version: int, content: Any) -> None:
    with ZipFile(file, "w") as archive:

        def member(name: str) -> Any:
            info = ZipInfo(name)  # with no date, so that equal content gives equal bytes
            info.compress_type = ZIP_DEFLATED
            return archive.open(info, "w")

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


def read_archive(file: BinaryIO, kind: str, version: int, layout: type) -> Any:
    """Rebuild a `layout`, checking each value against its annotation."""
    with ZipFile(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > LARGEST_CONTENT:
            raise ShadowError(f"This file unpacks to over 1 GiB, which no {kind} file does.")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != kind:
            raise ValueError("another kind of archive")
        if manifest["version"] > version:
            raise ShadowError(
                f"This file has format version {manifest['version']} and this release reads "
                f"up to {version}; upgrade napari-shadow."
            )
        return _decode(manifest["content"], layout, archive)


def _decode(value: Any, layout: Any, archive: ZipFile) -> Any:
    origin, arguments = get_origin(layout), get_args(layout)
    if origin is UnionType and arguments[1] is NoneType:
        return None if value is None else _decode(value, arguments[0], archive)
    if origin is dict:
        return {key: _decode(item, arguments[1], archive) for key, item in value.items()}
    if origin is tuple:
        return tuple(_decode(item, arguments[0], archive) for item in value)
    if isinstance(layout, type) and is_dataclass(layout):
        hints = get_type_hints(layout)
        return layout(**{key: _decode(item, hints[key], archive) for key, item in value.items()})
    if layout is np.ndarray:
        with archive.open(value) as stream:
            array = np.load(stream, allow_pickle=False)
        if array.dtype.kind in "buif" and np.isfinite(array).all():
            return array
    elif layout is float:
        if math.isfinite(value):
            return float(value)
    elif isinstance(value, layout):
        return value
    raise ValueError(f"{value!r} is not a valid {layout}")
