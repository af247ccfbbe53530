"""When a photo was taken, and with what exposure, from its EXIF."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from napari_shadow.io import exif
from napari_shadow.io.files import reading
from napari_shadow.io.photos import format_of, read_photo

# The tags of each time, of its fraction of a second and of its zone: taken, scanned, last changed.
TIMES = ((exif.TIME_TAKEN, 37521, 36881), (36868, 37522, 36882), (306, 37520, 36880))
SHUTTER, APERTURE, ISO = 33434, 33437, 34855


@dataclass(frozen=True)
class Capture:
    time: datetime | None = None
    exposure: float | None = None  # in proportion to how bright a given light comes out


def capture_in(reader: exif.Reader, offset: int | None = None) -> Capture:
    top = reader.directory(offset)
    entries = top | reader.child(top, exif.EXIF_DIRECTORY)

    def text(tag: int) -> str:
        return entries[tag].data.decode("latin-1").strip("\0 ") if tag in entries else ""

    def number(tag: int) -> float:
        above, below, *_ = *reader.integers(entries.get(tag)), 1, 1
        return above / below if tag in entries and below else 0

    times = (_parse(*map(text, tags)) for tags in TIMES)
    # A lens with a fixed aperture may not state it.
    exposure = number(SHUTTER) * number(ISO) / (number(APERTURE) or 1) ** 2
    return Capture(next(filter(None, times), None), exposure or None)


def _parse(time: str, fraction: str, zone: str) -> datetime | None:
    day, _, clock = time.replace("T", " ").partition(" ")
    clock += f".{fraction}" if fraction.isdecimal() else ""
    clock += zone if zone[1:3].isdecimal() else ""  # an unknown zone is blank
    with suppress(ValueError):  # so is an unknown time, or it is all zeros
        return datetime.fromisoformat(f"{day.replace(':', '-').replace('/', '-')}T{clock}")
    return None


def read_capture(path: Path) -> Capture:
    """Without decoding the pixels, if it is a JPEG or laid out as a TIFF."""
    with reading(path, "an image") as file:
        kind = format_of(file)
        if kind == "TIFF":
            return capture_in(exif.Reader(file))
        if kind == "JPEG":
            from PIL.JpegImagePlugin import JpegImageFile

            block = JpegImageFile(file).info.get("exif", b"")
            return capture_in(exif.Reader(block.removeprefix(b"Exif\0\0")))
    return capture_in(exif.Reader(read_photo(path).exif))
