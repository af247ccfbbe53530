"""Refusing an ONNX graph that names other files, which ONNX Runtime would open and read.

The package onnx is optional and slow to import, so this follows the protobuf fields itself. It
steps over the weights without reading them.
"""

from collections.abc import Iterator

import numpy as np

from napari_shadow.core.errors import ShadowError

# Every way from a model to a tensor, by the field numbers of onnx.proto.
NESTED: dict[str, dict[int, str]] = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
EXTERNAL_FIELDS = (13, 14)  # a tensor's external_data and data_location
VARINT, SIZED = 0, 2
FIXED_SIZES = {1: 8, 5: 4}
DAMAGED = "The model's network is damaged."


def check_self_contained(network: np.ndarray) -> None:
    if network.dtype != np.uint8 or network.ndim != 1:
        raise ShadowError(DAMAGED)
    pending = [("model", np.ascontiguousarray(network).data)]
    while pending:
        kind, message = pending.pop()
        for number, value in _fields(message):
            if kind == "tensor" and number in EXTERNAL_FIELDS and value != 0:
                raise ShadowError(
                    "The model's network names other files as external data, which is not "
                    "allowed; a model must hold all its weights."
                )
            if number in NESTED[kind] and isinstance(value, memoryview):
                pending.append((NESTED[kind][number], value))


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        # A parser in C would wrap a longer tag round to another field.
        if tag >= 2**32 or wire_type not in (VARINT, SIZED, *FIXED_SIZES):
            raise ShadowError(DAMAGED)
        if wire_type in FIXED_SIZES:
            value = FIXED_SIZES[wire_type]
        else:
            value, position = _varint(message, position)
        if wire_type == VARINT:
            yield number, value
            continue
        start, position = position, position + value
        if position > len(message):
            raise ShadowError(DAMAGED)
        yield number, message[start:position]


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ShadowError(DAMAGED)
