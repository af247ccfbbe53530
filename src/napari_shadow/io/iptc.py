"""IPTC captions and credits, which files wrap in Photoshop's resources."""

import struct

RESOURCE = b"8BIM\x04\x04"
RECORD = b"\x1c"


def unwrapped(resources: bytes) -> bytes | None:
    """The records alone, since the other resources include a thumbnail."""
    if resources.startswith(RECORD):
        return resources
    _, _, rest = resources.partition(RESOURCE)
    start = (rest[0] + 2) // 2 * 2 if rest else 0  # after a name, padded to an even length
    records = rest[start + 4 : start + 4 + int.from_bytes(rest[start : start + 4])]
    return records if records.startswith(RECORD) else None


def wrapped(records: bytes) -> bytes:
    return RESOURCE + struct.pack(">HI", 0, len(records)) + records + bytes(len(records) % 2)
