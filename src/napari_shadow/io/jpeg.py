"""What OpenCV neither reads from a JPEG nor writes into one: its size, DPI and IPTC."""

import struct
from collections.abc import Iterator
from typing import Any

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.io import iptc
from napari_shadow.io.photo_file import PhotoFile

SIGNATURE = b"\xff\xd8"
JFIF, PHOTOSHOP, SCAN = 0xE0, 0xED, 0xDA
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
PHOTOSHOP_MARK = b"Photoshop 3.0\0"
XMP_MARK = b"http://ns.adobe.com/xap/1.0/\0"  # OpenCV neither strips nor adds it
LARGEST_SEGMENT = 65_533
DENSITY = slice(13, 18)  # of the JFIF segment, which OpenCV writes first


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    start = len(SIGNATURE)
    while 0 < (start := data.find(b"\xff", start)) < len(data) - 4 and data[start + 1] != SCAN:
        if data[start + 1] in (0, 0xFF):  # padding
            start += 1
            continue
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield data[start + 1], data[start + 4 : end]
        start = end


def read_header(data: bytes) -> dict[str, Any]:
    """Fields of a PhotoFile."""
    found, resources = {}, b""
    for marker, body in _segments(data):
        if marker in FRAMES:
            bits, height, width = struct.unpack_from(">BHH", body)
            check_size(height, width)
            if bits != 8:
                raise ShadowError(f"JPEG of {bits} bits is not supported; save it as TIFF or PNG.")
        elif marker == JFIF and body.startswith(b"JFIF\0") and len(body) >= 12:
            unit, x, y = struct.unpack_from(">BHH", body, 7)
            if x and y and (inch := {1: 1.0, 2: 2.54}.get(unit)):
                found["dpi"] = x * inch, y * inch
        elif marker == PHOTOSHOP:
            resources += body.removeprefix(PHOTOSHOP_MARK)
    return found | {"iptc": iptc.unwrapped(resources)}


def with_header(data: bytes, photo: PhotoFile) -> bytes:
    result = bytearray(data)
    if photo.dpi:
        result[DENSITY] = struct.pack(">BHH", 1, *(min(max(round(x), 1), 65535) for x in photo.dpi))
    # After the other application segments, since readers expect EXIF to come early.
    end = len(SIGNATURE) + sum(4 + len(body) for marker, body in _segments(data) if marker >= JFIF)
    resources, room = (
        iptc.wrapped(photo.iptc) if photo.iptc else b"",
        LARGEST_SEGMENT - len(PHOTOSHOP_MARK),
    )
    bodies = (PHOTOSHOP_MARK + resources[at : at + room] for at in range(0, len(resources), room))
    result[end:end] = b"".join(struct.pack(">BBH", 0xFF, PHOTOSHOP, len(b) + 2) + b for b in bodies)
    return bytes(result)
