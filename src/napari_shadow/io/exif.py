"""EXIF blocks, which are laid out as TIFF files.

Values stay as bytes and stay in place. Decoding them would spoil text that is not ASCII, and
moving them would break maker notes, which point into the block.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO, NamedTuple

ORIENTATION, TIME_TAKEN, MAKER_NOTE = 274, 36867, 37500
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 282, 283, 296
EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY = 34665, 34853, 40965
DIRECTORIES = (EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY)
THUMBNAIL_TAGS = ((513, 514), (273, 279))  # the offsets and the lengths, as JPEG or as strips
LONG = 4
# The bytes that one value of each TIFF type takes, and the formats of the integer types.
SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
SIZES |= {16: 8, 18: 8}
INTEGERS = {1: "B", 3: "H", 4: "I", 5: "I", 13: "I", 16: "Q", 18: "Q"}
BYTE_ORDERS = {b"II": "<", b"MM": ">"}
HEADER_BYTES = 8
MOST_ENTRIES = 4096
LARGEST_DIRECTORY = 2**26  # bytes of values
LARGEST_IN_JPEG = 65_527
EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef]")


class Entry(NamedTuple):
    kind: int
    length: int  # in values
    data: bytes
    offset: int = 0  # of `data` in its file


class Reader:
    """Reads the directories of a TIFF file or an EXIF block, and skips whatever is damaged."""

    def __init__(self, source: BinaryIO | bytes | None) -> None:
        self.file = BytesIO(source or b"") if isinstance(source, bytes | None) else source
        self.size = self.file.seek(0, 2)
        self.order, self.first = BYTE_ORDERS.get(self._read(0, 2), ""), 0
        is_big = self._read(2, 2) in (b"+\0", b"\0+")
        self.pointer, self.counter = ("Q", "Q") if is_big else ("I", "H")
        if self.order:
            with suppress(struct.error):
                (self.first,) = self._unpack(self.pointer, 8 if is_big else 4)

    def _read(self, offset: int, length: int) -> bytes:
        self.file.seek(min(offset, self.size))
        return self.file.read(length)

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        layout = self.order + layout
        return struct.unpack(layout, self._read(offset, struct.calcsize(layout)))

    def places(self, offset: int) -> range:
        """Where a directory's entries lie. The link to the next directory is at `stop`."""
        count = 0
        if offset:
            with suppress(struct.error):
                (count,) = self._unpack(self.counter, offset)
        start, step = offset + struct.calcsize(self.counter), 4 + 2 * struct.calcsize(self.pointer)
        return range(start, start + step * count * (count <= MOST_ENTRIES), step)

    def directory(self, offset: int | None = None) -> dict[int, Entry]:
        entries, width, room = {}, struct.calcsize(self.pointer), LARGEST_DIRECTORY
        for place in self.places(self.first if offset is None else offset):
            with suppress(struct.error, KeyError):
                tag, kind, length, pointer = self._unpack("HH" + 2 * self.pointer, place)
                size = SIZES[kind] * length
                start = pointer if size > width else place + 4 + width
                if 0 < size <= min(room, self.size - start):
                    entries[tag] = Entry(kind, length, self._read(start, size), start)
                    room -= size
        return entries

    def integers(self, entry: Entry | None) -> list[int]:
        """A fraction gives its numerator and its denominator."""
        if entry is None or entry.kind not in INTEGERS:
            return []
        return [
            value for (value,) in struct.iter_unpack(self.order + INTEGERS[entry.kind], entry.data)
        ]

    def integer(self, entry: Entry | None, default: int = 0) -> int:
        return next(iter(self.integers(entry)), default)

    def child(self, parent: dict[int, Entry], tag: int) -> dict[int, Entry]:
        return self.directory(self.integer(parent.get(tag)))

    def dpi(self, entries: dict[int, Entry]) -> tuple[float, float] | None:
        inch = {2: 1.0, 3: 2.54}.get(self.integer(entries.get(RESOLUTION_UNIT), 2))
        x, y = (self.integers(entries.get(tag)) for tag in (X_RESOLUTION, Y_RESOLUTION))
        if not inch or len(x) != 2 or len(y) != 2 or 0 in x + y:
            return None
        return inch * x[0] / x[1], inch * y[0] / y[1]


def time_taken(block: bytes | None) -> str | None:
    reader = Reader(block)
    entry = reader.child(reader.directory(), EXIF_DIRECTORY).get(TIME_TAKEN)
    return (entry.data.removesuffix(b"\0").decode("latin-1") or None) if entry else None


def orientation(block: bytes | None) -> int:
    reader = Reader(block)
    return reader.integer(reader.directory().get(ORIENTATION), 1)


def for_new_pixels(block: bytes | None) -> bytes | None:
    """The block with its orientation reset and its thumbnails blanked. None if it is unreadable."""
    reader = Reader(block)
    if not block or not (entries := reader.directory()):
        return None
    result = bytearray(block)

    def blank(start: int, length: int) -> None:
        result[start : start + length] = bytes(len(result[start : start + length]))

    if (turn := entries.get(ORIENTATION)) and turn.kind in INTEGERS:
        struct.pack_into(reader.order + INTEGERS[turn.kind], result, turn.offset, 1)
    link = reader.places(reader.first).stop
    following = int.from_bytes(block[link : link + 4], "little" if reader.order == "<" else "big")
    thumbnail = reader.directory(following if following != reader.first else 0)
    for tags in THUMBNAIL_TAGS:
        for start, length in zip(*(reader.integers(thumbnail.get(t)) for t in tags), strict=False):
            if start > link:
                blank(start, length)
    blank(link, 4)
    # Maker notes hold previews too, each in its maker's own way.
    position = 0
    while (found := EMBEDDED_JPEG.search(result, position)) and (
        position := result.find(b"\xff\xd9", found.start()) + 1
    ):
        blank(found.start(), position + 1 - found.start())
    return bytes(result)


def extract(
    reader: Reader, is_wanted: Callable[[int], bool], offset: int | None = None
) -> bytes | None:
    """A new block of the wanted tags of a directory, and of the directories that it points to."""
    top = reader.directory(offset)
    block = bytearray(HEADER_BYTES)
    note = reader.child(top, EXIF_DIRECTORY).get(MAKER_NOTE) if is_wanted(MAKER_NOTE) else None
    if note and HEADER_BYTES <= note.offset < LARGEST_IN_JPEG // 2:
        block += bytes(note.offset - HEADER_BYTES) + note.data
    else:
        note = None  # too far into the file to keep its place

    def append(data: bytes) -> int:
        block.extend(bytes(len(block) % 2) + data)
        return len(block) - len(data)

    def write(entries: dict[int, Entry], children: tuple[int, ...]) -> int:
        rows = []
        for tag, entry in sorted(entries.items()):
            kind, length, data, _ = entry
            if tag in children:
                inner = (INTEROPERABILITY,) if tag == EXIF_DIRECTORY else ()
                if not (start := write(reader.child(entries, tag), inner)):
                    continue
                kind, length, data = LONG, 1, struct.pack(reader.order + "I", start)
            elif tag in DIRECTORIES or kind > 12 or (tag == MAKER_NOTE and not is_wanted(tag)):
                continue  # it points into the old file, or has a type that EXIF lacks
            elif len(data) > 4:
                data = struct.pack(
                    reader.order + "I", entry.offset if entry == note else append(data)
                )
            rows.append(struct.pack(reader.order + "HHI4s", tag, kind, length, data))
        if not rows:
            return 0
        return append(struct.pack(reader.order + "H", len(rows)) + b"".join(rows) + bytes(4))

    wanted = {tag: entry for tag, entry in top.items() if is_wanted(tag)}
    if not (first := write(wanted, (EXIF_DIRECTORY, GPS_DIRECTORY))):
        return None
    mark = b"II" if reader.order == "<" else b"MM"
    block[:HEADER_BYTES] = mark + struct.pack(reader.order + "HI", 42, first)
    return bytes(block)
