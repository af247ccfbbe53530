"""What OpenCV neither reads from a PNG nor writes into one: colour tags, DPI, IPTC and text."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from napari_shadow.core.photo import check_size
from napari_shadow.io import iptc
from napari_shadow.io.photo_file import PhotoFile, check_one_picture

SIGNATURE = b"\x89PNG\r\n\x1a\n"
AFTER_HEADER = 33
COLOUR_CHUNKS = (b"cICP", b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
RAW_PROFILE = b"Raw profile type "  # how ExifTool and ImageMagick store other formats' blocks
IPTC_KEYS = (RAW_PROFILE + b"iptc", RAW_PROFILE + b"8bim")
XMP_KEY = b"XML:com.adobe.xmp"
LARGEST_TEXT = 2**24
INCHES_IN_A_METRE = 1 / 0.0254
SRGB_PRIMARIES, SRGB_TRANSFERS = (1, 2), (1, 2, 6, 13)  # in ITU-T H.273, where 2 is "unspecified"


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """All but the pixels, and those whose checksum is wrong."""
    start = len(SIGNATURE)
    while start + 12 <= len(data) and (kind := data[start + 4 : start + 8]) != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if kind != b"IDAT" and zlib.crc32(data[start + 4 : end]).to_bytes(4) == data[end : end + 4]:
            yield kind, data[start + 8 : end]
        start = end + 4


def read_header(data: bytes) -> dict[str, Any]:
    """Fields of a PhotoFile."""
    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    check_size(height, width)
    found: dict[str, Any] = {"png_chunks": ()}
    for kind, body in _chunks(data):
        key, _, text = body.partition(b"\0")
        if kind == b"acTL":
            check_one_picture(int.from_bytes(body[:4]))
        elif kind == b"pHYs" and body[8:] == b"\1" and all(density := struct.unpack(">IIx", body)):
            found["dpi"] = tuple(round(x / INCHES_IN_A_METRE, 1) for x in density)
        elif kind == b"tRNS" and colour_type == 0:  # OpenCV makes alpha of all but a grey's
            found["no_data"] = int.from_bytes(body[:2]) * max(1, 255 // (2**bits - 1))
        elif kind in TEXT_CHUNKS and key in IPTC_KEYS:
            with suppress(ValueError, zlib.error):
                if kind == b"zTXt":
                    text = zlib.decompressobj().decompress(text[1:], LARGEST_TEXT)
                block = bytes.fromhex(b"".join(text.split()[2:]).decode())
                found["iptc"] = iptc.unwrapped(block) or found.get("iptc")
        elif kind in COLOUR_CHUNKS or (
            kind in TEXT_CHUNKS and not key.startswith((RAW_PROFILE, XMP_KEY))
        ):
            found["png_chunks"] += ((kind, body),)
    return found


def colour_tag(primaries: int, transfer: int) -> tuple[tuple[bytes, bytes], ...]:
    """The chunk for a colour space that HEIC or AVIF gives by its codes, unless that is sRGB."""
    if (primaries in SRGB_PRIMARIES and transfer in SRGB_TRANSFERS) or max(
        primaries, transfer
    ) > 255:
        return ()
    return ((b"cICP", bytes([primaries, transfer, 0, 1])),)  # decoded, it is full-range RGB


def with_header(data: bytes, photo: PhotoFile) -> bytes:
    chunks = [chunk for chunk in photo.png_chunks if not (photo.profile and chunk[0] == b"sRGB")]
    if photo.dpi:
        density = (min(round(x * INCHES_IN_A_METRE), 2**31 - 1) for x in photo.dpi)
        chunks.append((b"pHYs", struct.pack(">IIB", *density, 1)))
    if photo.iptc:
        block = iptc.wrapped(photo.iptc)
        text = f"\niptc\n{len(block):8}\n{block.hex()}\n".encode()
        chunks.append((b"zTXt", IPTC_KEYS[0] + b"\0\0" + zlib.compress(text)))
    if photo.no_data is not None:
        chunks.append((b"tRNS", int(photo.no_data).to_bytes(2)))
    added = (len(b).to_bytes(4) + k + b + zlib.crc32(k + b).to_bytes(4) for k, b in chunks)
    return b"".join([data[:AFTER_HEADER], *added, data[AFTER_HEADER:]])
