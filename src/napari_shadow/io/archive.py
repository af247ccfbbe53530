"""Frozen dataclasses as a zip of one JSON file and NumPy arrays. Nothing in it is executed."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import IO, Any, BinaryIO, get_args, get_origin, get_type_hints
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.lib import format as npy

from napari_shadow.core.errors import ShadowError

MANIFEST = "manifest.json"
LARGEST_MANIFEST = 2**24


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
    file: BinaryIO,
    kind: str,
    version: int,
    layout: type,
    largest: int,
    *,
    finite: bool,
    migrations: Sequence[Callable[[Any], None]] = (),
) -> Any:
    """Rebuild a `layout`, checking each value against its annotation.

    The first of `migrations` brings the content of version 1 to version 2 in place, and so on.
    """
    with ZipFile(file) as archive:
        members = {info.filename: info for info in archive.infolist()}
        if sum(info.file_size for info in members.values()) > largest:
            raise ShadowError(f"This file unpacks to over the limit of {largest // 2**30} GiB.")
        # Python puts no bound on what the other methods unpack.
        if any(info.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for info in members.values()):
            raise ValueError("an unknown compression")
        with archive.open(MANIFEST) as stream:
            manifest = json.loads(stream.read(LARGEST_MANIFEST))
        if manifest["format"] != kind:
            raise ValueError("another kind of archive")
        if manifest["version"] > version:
            raise ShadowError(
                f"This file has format version {manifest['version']} and this release reads "
                f"up to {version}; upgrade napari-shadow."
            )

        def load(name: str) -> np.ndarray:
            member = members.pop(name)  # naming one array many times would get round the limit
            with archive.open(member) as stream:
                array = _read_array(stream, member.file_size, largest)
            if array.dtype.kind not in "buif" or (finite and not np.isfinite(array).all()):
                raise ValueError(f"{name} does not hold numbers")
            return array

        for migrate in migrations[manifest["version"] - 1 :]:
            migrate(manifest["content"])
        return _decode(manifest["content"], layout, load)


def _read_array(stream: IO[bytes], size: int, largest: int) -> np.ndarray:
    """NumPy allocates whatever the header declares, so that is checked first."""
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    declared = math.prod(shape) * dtype.itemsize
    if declared > largest:
        raise ShadowError(f"This file declares an array over the limit of {largest // 2**30} GiB.")
    # Equal, so that reading reaches the end of the member, where its checksum is tested.
    if declared != size - stream.tell():
        raise ValueError("an array is not of its declared size")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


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
