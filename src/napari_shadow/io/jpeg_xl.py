"""JPEG XL. Its decoder tells neither the size nor the bit depth, so they come from the header."""

from collections.abc import Iterator
from contextlib import suppress

import imagecodecs

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.io.photo_file import PhotoFile, at_full_range

CODESTREAM = b"\xff\x0a"
HEADER_BYTES = 64
LARGEST_METADATA = 2**24
ASPECTS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
# A number is two bits that choose one of four codes, each an offset and a count of further bits.
Codes = tuple[tuple[int, int], ...]
SIDE: Codes = ((1, 9), (1, 13), (1, 18), (1, 30))
PREVIEW_SIDE: Codes = ((1, 6), (65, 8), (321, 10), (1345, 12))
PREVIEW_EIGHTHS: Codes = ((16, 0), (32, 0), (1, 5), (33, 9))
INTEGER_DEPTH: Codes = ((8, 0), (10, 0), (12, 0), (1, 6))


class _Bits:
    def __init__(self, data: bytes) -> None:
        self.rest = int.from_bytes(data, "little")

    def take(self, count: int) -> int:
        self.rest, value = divmod(self.rest, 1 << count)
        return value

    def number(self, codes: Codes) -> int:
        offset, count = codes[self.take(2)]
        return offset + self.take(count)

    def size(self) -> tuple[int, int]:
        is_small = self.take(1)

        def side() -> int:
            return 8 * (self.take(5) + 1) if is_small else self.number(SIDE)

        height, aspect = side(), ASPECTS[self.take(3)]
        return height, height * aspect[0] // aspect[1] if aspect else side()


def _checked_depth(codestream: bytes) -> int:
    bits = _Bits(codestream[len(CODESTREAM) : HEADER_BYTES])
    check_size(*bits.size())
    if bits.take(1):  # everything is as by default
        return 8
    if bits.take(1):  # it has the optional fields
        bits.take(3)  # the orientation
        if bits.take(1):  # a size to show it at
            bits.size()
        if bits.take(1):  # a preview
            codes = PREVIEW_EIGHTHS if bits.take(1) else PREVIEW_SIDE
            bits.number(codes)
            if not bits.take(3):
                bits.number(codes)
        if bits.take(1):
            raise ShadowError("This file is an animation; save each frame as its own file.")
    return 32 if bits.take(1) else bits.number(INTEGER_DEPTH)


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 0
    while start + 8 <= len(data):
        size, kind, skip = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8], 8
        if size == 1:
            size, skip = int.from_bytes(data[start + 8 : start + 16]), 16
        end = start + size if size >= skip else len(data)
        body, start = data[start + skip : end], end
        if kind == b"brob":
            with suppress(imagecodecs.BrotliError):
                yield body[:4], bytes(imagecodecs.brotli_decode(body[4:], out=LARGEST_METADATA))
        else:
            yield kind, body


def read(data: bytes) -> tuple[PhotoFile, int]:
    boxes = [(b"jxlc", data)] if data.startswith(CODESTREAM) else list(_boxes(data))
    parts = (body[4 * (kind == b"jxlp") :] for kind, body in boxes if kind in (b"jxlc", b"jxlp"))
    depth = _checked_depth(b"".join(part[:HEADER_BYTES] for part in parts))
    pixels = at_full_range(imagecodecs.jpegxl_decode(data), depth)
    found = dict(boxes)
    block = found.get(b"Exif", b"")
    block = block[4 + int.from_bytes(block[:4]) :]
    file = PhotoFile(pixels, block, xmp=found.get(b"xml "), unread=("a JPEG XL colour profile",))
    return file, 1  # the decoder has turned it upright
