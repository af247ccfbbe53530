"""A photo as a file holds it, and what the formats share."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from napari_shadow.core.photo import Photo, as_photo

ORIENTATION = 274
EXIF_DIRECTORY, TIME_TAKEN = 34665, 36867


@dataclass(frozen=True)
class PhotoFile:
    pixels: np.ndarray
    exif: bytes | None = None
    profile: bytes | None = None
    xmp: bytes | None = None
    geo_tags: list[tuple[Any, ...]] = field(default_factory=list)
    no_data: float | None = None
    has_alpha: bool = True  # whether a second or fourth channel is alpha, and not another band

    @property
    def taken(self) -> str | None:
        """When the camera took it, which editors leave alone."""
        time = parse_exif(self.exif).get_ifd(EXIF_DIRECTORY).get(TIME_TAKEN)
        return str(time) if time else None

    def photo(self, bands: tuple[int, ...] | None = None, white: float | None = None) -> Photo:
        if bands is None and not self.has_alpha and np.atleast_3d(self.pixels).shape[2] in (2, 4):
            bands = (0, 1, 2) if self.pixels.shape[2] == 4 else (0,)
        return as_photo(self.pixels, bands=bands, no_data=self.no_data, white=white)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def parse_exif(block: bytes | None) -> Image.Exif:
    exif = Image.Exif()
    exif.load(block or b"")
    return exif


def serialise_exif(exif: Image.Exif) -> bytes | None:
    return exif.tobytes().removeprefix(b"Exif\0\0") if exif else None


def without_orientation(block: bytes | None) -> tuple[bytes | None, int]:
    """Untouched if it is upright already, since rewriting it breaks makers' notes."""
    exif = parse_exif(block)
    orientation = exif.pop(ORIENTATION, 1)
    return (block if orientation == 1 else serialise_exif(exif)), orientation


def upright_xmp(block: bytes | None) -> bytes | None:
    return re.sub(rb'(tiff:Orientation(?:="|>))\d', rb"\g<1>1", block) if block else None


def fitting_profile(profile: bytes | None, pixels: np.ndarray) -> bytes | None:
    """None if it describes other channels, as a CMYK file's does once that is RGB."""
    space = b"RGB " if np.atleast_3d(pixels).shape[2] > 2 else b"GRAY"
    return profile if profile and profile[16:20] == space else None
