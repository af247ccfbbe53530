"""A photo, or a window of a mosaic, with all that its file says about it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo, Statistics, as_photo, with_pixels
from napari_shadow.core.tone import LINEAR
from napari_shadow.io import colour_tags, exif
from napari_shadow.io.bands import Band, Tags, stated_colours, usual_bands

LARGEST_READ = 2**33
XMP_THUMBNAILS = re.compile(
    rb"<(x[am]p:Thumbnails|GImage:Data)\b[^>]*(?<!/)>.*?</\1>|\sGImage:Data=\"[^\"]*\"", re.DOTALL
)


@dataclass(frozen=True)
class Place:
    """Where on Earth the pixels lie, in rasterio's types."""

    crs: Any = None
    transform: Any = None
    control_points: tuple[Any, ...] = ()
    rpcs: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PhotoFile:
    pixels: np.ndarray
    exif: bytes | None = None
    profile: bytes | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None
    dpi: tuple[float, float] | None = None
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()  # colour tags and text, as PNG holds them
    place: Place | None = None
    tags: Tags = field(default_factory=dict)
    stated_bands: tuple[Band, ...] = ()
    no_data: float | None = None
    valid: np.ndarray | None = None  # the file's own mask, which is apart from its bands
    encoding: str | None = None  # if the format says
    black: float = 0.0  # the value of no light, where no band has an offset
    was_premultiplied: bool = False  # `pixels` never are
    is_labels: bool = False  # so its values must not be averaged
    turned_from: int = 1  # the EXIF orientation in which its pixels are stored
    unread: tuple[str, ...] = ()  # what the file holds, or may hold, that its decoder withholds

    @property
    def taken(self) -> str | None:
        """When the camera took it, which editors leave alone."""
        return exif.time_taken(self.exif)

    @property
    def bands(self) -> tuple[Band, ...]:
        return self.stated_bands or usual_bands(np.atleast_3d(self.pixels).shape[2])

    def light_bands(self, colours: tuple[int, ...] | None = None) -> list[int]:
        """Those to relight. A band that the user calls a colour is one, whatever the file says."""
        return [i for i, band in enumerate(self.bands) if band.is_light or i in (colours or ())]

    def colour_bands(self) -> tuple[int, ...] | None:
        """R, G and B, or grey. None if there are many bands and the file does not say."""
        light = self.light_bands()
        usual = tuple(light[: 3 if len(light) > 2 else 1]) if 0 < len(light) <= 4 else None
        return stated_colours(self.bands) or usual

    def covered(self, colours: tuple[int, ...] | None = None) -> np.ndarray | None:
        """Where the file's mask and all its alpha bands show the picture."""
        limits = [
            np.atleast_3d(self.pixels)[..., index] > 0
            for index, band in enumerate(self.bands)
            if band.is_alpha and index not in (colours or ())
        ]
        return valid_in_all(*limits, self.valid)

    def photo(
        self, bands: tuple[int, ...] | None = None, statistics: Statistics | None = None
    ) -> Photo:
        """`bands` says which are R, G and B, in place of the file."""
        count, colours = len(self.bands), bands or self.colour_bands()
        if colours is None:
            raise ShadowError(
                f"This photo has {count} bands, with channels last, and does not name its colours; "
                "say which bands are R, G and B."
            )
        if not all(0 <= band < count for band in colours):
            raise ShadowError(f"The bands asked for are not among this photo's {count}.")
        light = self.light_bands(bands)
        picked = None if list(colours) == light else tuple(map(light.index, colours))
        encoding, black = (None, 0.0) if statistics else self.stated_tone(colours[0])
        return as_photo(
            self._only(light),
            encoding,
            picked,
            self.no_data,
            valid=self.covered(bands),
            black=black,
            statistics=statistics,
        )

    def stated_tone(self, index: int) -> tuple[str | None, float]:
        """The encoding of one band, if the file says, and its value for no light."""
        band = self.bands[index]
        black = -band.offset / band.scale if band.offset < 0 < band.scale else self.black
        return self._stated_encoding(band), black

    def _stated_encoding(self, band: Band) -> str | None:
        """A scale makes values a measurement. In 8 bits, they are a picture whatever is said."""
        if self.encoding or self.pixels.itemsize == 1:
            return self.encoding
        if band.scale != 1:
            return LINEAR
        return colour_tags.stated_encoding(self.profile, self.png_chunks)

    def relit(self, photo: Photo, pixels: np.ndarray, bands: tuple[int, ...] | None) -> PhotoFile:
        """This file with the new `pixels` of its `photo(bands)`."""
        light = self.light_bands(bands)
        result = with_pixels(self._only(light), photo, pixels)
        if len(light) < len(self.bands):
            result, relit = self.pixels.copy(), result
            result[..., light] = relit
        return replace(self, pixels=result)

    def cut(self, window: tuple[slice, slice]) -> PhotoFile:
        valid = None if self.valid is None else self.valid[window]
        return replace(self, pixels=self.pixels[window], valid=valid)

    def _only(self, bands: list[int]) -> np.ndarray:
        return self.pixels if len(bands) == len(self.bands) else self.pixels[..., bands]

    def turned(self, orientation: int) -> PhotoFile:
        """Upright, with metadata that fits a result. A map stays as its coordinates expect it."""
        turn = 1 if self.place else orientation
        xmp = self.xmp and re.sub(rb"""(tiff:Orientation(?:=["']|>))\d""", rb"\g<1>1", self.xmp)
        return replace(
            self,
            pixels=upright(self.pixels, turn),
            turned_from=turn,
            valid=None if self.valid is None else upright(self.valid, turn),
            dpi=self.dpi[::-1] if self.dpi and turn in (5, 6, 7, 8) else self.dpi,
            exif=exif.for_new_pixels(self.exif),
            xmp=XMP_THUMBNAILS.sub(b"", xmp) if xmp else None,
            profile=fitting_profile(self.profile, self.pixels),
        )


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def fitting_profile(profile: bytes | None, pixels: np.ndarray) -> bytes | None:
    """None if it is cut short, or describes other channels, as a CMYK file's does once RGB."""
    space = b"RGB " if np.atleast_3d(pixels).shape[2] > 2 else b"GRAY"
    if not profile or profile[16:20] != space or profile[36:40] != b"acsp":
        return None
    size = int.from_bytes(profile[:4])
    return profile[:size] if size <= len(profile) else None


def at_full_range(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Values of a few `bits`, stretched so that white is the top of their type."""
    if pixels.dtype.kind != "u" or bits >= 8 * pixels.itemsize:
        return pixels
    levels = np.rint(np.linspace(0, np.iinfo(pixels.dtype).max, 2**bits)).astype(pixels.dtype)
    return levels.take(pixels, mode="clip")


def with_alpha_applied(file: PhotoFile, power: int) -> np.ndarray:
    """The pixels premultiplied if `power` is 1, or with that undone if it is -1."""
    pixels, is_float = file.pixels, file.pixels.dtype.kind == "f"
    alpha = pixels[..., next(i for i, band in enumerate(file.bands) if band.is_alpha)]
    opaque = 1 if is_float else np.iinfo(pixels.dtype).max
    partly, result = (alpha > 0) & (alpha < opaque), pixels.copy()
    values = pixels[partly] * (alpha[partly, None].astype(float) / opaque) ** power
    values = values if is_float else np.rint(values).clip(max=opaque)
    result[partly] = np.where([band.is_light for band in file.bands], values, pixels[partly])
    return result


def straightened(file: PhotoFile) -> PhotoFile:
    """For pixels as they were stored. Half-transparent ones would otherwise look shaded."""
    if not file.was_premultiplied or not any(band.is_alpha for band in file.bands):
        return replace(file, was_premultiplied=False)
    return replace(file, pixels=with_alpha_applied(file, -1))


def check_one_picture(count: int) -> None:
    if count > 1:
        raise ShadowError(f"This file holds {count} pictures; save each one as its own file.")
