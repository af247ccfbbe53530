"""The one kind of photo that the core takes, and its copy at a working size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from napari_shadow.core import backend, colour
from napari_shadow.core.backend import CPU, Array, Device
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.surround import Surround, find_surround
from napari_shadow.core.threads import map_in_threads
from napari_shadow.core.tone import LINEAR, Tone, measure_tone

MAX_PIXELS = 250_000_000
LEAST_SAMPLE = 50_000  # pixels
Window = tuple[slice, slice]


@dataclass(frozen=True)
class Statistics:
    """What is measured once on a whole picture, and holds for each of its windows."""

    tone: Tone
    surround: Surround | None = None

    def within(self, window: Window, shape: tuple[int, int]) -> Statistics:
        return replace(self, surround=self.surround and self.surround.within(window, shape))


@dataclass(frozen=True)
class Photo:
    """`pixels` is H x W x 1 or H x W x 3 in its own type; `valid` is None if all of them are."""

    pixels: np.ndarray
    valid: np.ndarray | None
    statistics: Statistics = Statistics(Tone())
    bands: tuple[int, ...] | None = None  # of the user's array, if not simply its first
    no_data: float | None = None
    device: Device = CPU  # where its dense work runs
    memo: dict[int, Any] | None = None  # if given, keeps what each network saw in it
    all_bands: np.ndarray | None = None  # the user's array, if its colours were picked from it
    # If it is one window of a picture: what its working-size fields cover, in its own coordinates.
    field_extent: Window | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def colour_bands(self) -> tuple[int, ...]:
        return self.bands or tuple(range(self.pixels.shape[2]))

    @property
    def other_bands(self) -> tuple[int, ...]:
        count = 0 if self.all_bands is None else self.all_bands.shape[2]
        return tuple(band for band in range(count) if band not in self.colour_bands)

    @property
    def tone(self) -> Tone:
        return self.statistics.tone

    @property
    def white(self) -> float:
        return self.tone.white

    def like(self, other: Photo) -> Photo:
        """Read as `other` is, if it is stored as that is. Two shots of a scene then compare."""
        is_alike = self.pixels.dtype == other.pixels.dtype
        return replace(self, statistics=other.statistics) if is_alike else self

    def on(self, device: Device) -> Photo:
        return self if device == self.device else replace(self, device=device)

    @cached_property
    def _resident(self) -> Array:
        """The pixels go to the device once, and serve every later stage."""
        return self.device.put(self.pixels)

    def on_window(self, window: Window) -> Array:
        return self._resident[(*window, slice(None))]

    def decode(self, values: Array) -> Array:
        return self.tone.decode(values)

    def encode(self, srgb: Array) -> Array:
        """The inverse of `decode`, for grey or RGB values."""
        xp, tone = backend.namespace(srgb), self.tone
        if self.pixels.shape[2] < srgb.shape[-1]:
            srgb = colour.luma_of_planes(xp.moveaxis(srgb, -1, 0))[..., None]
        values = colour.to_linear(srgb) if tone.encoding == LINEAR else srgb
        values = values * (tone.white - tone.black)
        values = backend.clamp(values + tone.black if tone.black else values, 0, tone.ceiling)
        values = values if self.pixels.dtype.kind == "f" else xp.round(values)
        return xp.astype(values, getattr(xp, self.pixels.dtype.name))


@dataclass(frozen=True)
class WorkingCopy:
    """Float32 sRGB in 0..1. Invalid pixels hold their nearest valid colour."""

    rgb: np.ndarray
    valid: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ShadowError(
            f"A photo of {width} × {height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; as a tiled TIFF, the command line can stream it."
        )


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or 0 in shape:
        raise ShadowError(f"A photo is an array of height × width (× channels), not {shape}.")


def sampling(shape: tuple[int, ...]) -> Window:
    """The pixels on which a picture's statistics are measured, however it is stored."""
    step = max(1, int((shape[0] * shape[1] / LEAST_SAMPLE) ** 0.5))
    return slice(0, shape[0], step), slice(0, shape[1], step)


def as_photo(
    image: Any,
    encoding: str | None = None,
    bands: tuple[int, ...] | None = None,
    no_data: float | None = None,
    *,
    valid: np.ndarray | None = None,
    black: float = 0.0,
    statistics: Statistics | None = None,
) -> Photo:
    """Check a grey or RGB array, with or without alpha, or take R, G and B from `bands`.

    `valid` is False where something other than the array says that there is no picture. `black`
    is the value of no light. `statistics` are those of a picture that this one is part of.
    """
    check_shape(shape := np.shape(image))
    channels = shape[2] if len(shape) == 3 else 1
    if bands is None and channels > 4:
        raise ShadowError(
            f"This photo has {channels} bands, with channels last; say which bands are R, G and B."
        )
    if bands is not None and not all(0 <= band < channels for band in bands):
        raise ShadowError(f"The bands asked for are not among this photo's {channels}.")
    check_size(*shape[:2])
    array = np.atleast_3d(np.asarray(image))
    if array.dtype.kind not in "uif":
        raise ShadowError(f"A photo holds integers or floats, not {array.dtype}.")
    has_alpha = bands is None and channels in (2, 4)
    pixels = array[..., list(bands)] if bands else array[..., :-1] if has_alpha else array
    limits = [array[..., -1] > 0] if has_alpha else []
    if valid is not None:
        limits.append(valid)
    if no_data is not None:
        # In 8 bits, one band of a real colour often clips to the no-data value.
        has_data = pixels != no_data
        limits.append(has_data.any(axis=2) if pixels.itemsize == 1 else has_data.all(axis=2))
    if array.dtype.kind == "f" and not np.isfinite(pixels).all():
        limits.append(np.isfinite(pixels).all(axis=2))
    if statistics is None:
        picks = sampling(shape)
        known = valid_in_all(*(limit[picks] for limit in limits))
        statistics = _measure(pixels[picks], known, encoding, black, picks[0].step)
    if statistics.surround:
        limits.append(~statistics.surround.covers(pixels))
    valid = np.logical_and.reduce(limits) if not all(limit.all() for limit in limits) else None
    if valid is not None:
        pixels = np.where(valid[..., None], pixels, 0)
    all_bands = array if bands else None
    return Photo(
        np.ascontiguousarray(pixels), valid, statistics, bands, no_data, all_bands=all_bands
    )


def _measure(
    sample: np.ndarray, valid: np.ndarray | None, encoding: str | None, black: float, stride: int
) -> Statistics:
    def tone_where(shown: np.ndarray | None) -> Tone:
        values = sample.reshape(-1, sample.shape[2]) if shown is None else sample[shown]
        return measure_tone(values, encoding, black)

    tone = tone_where(valid)
    if surround := find_surround(sample, valid, tone, stride):
        tone = tone_where(valid_in_all(~surround.covers(sample), valid))
    return Statistics(tone, surround)


def parse_bands(text: str | None) -> tuple[int, ...] | None:
    """From "3,2,1", counted from 1 as GIS tools do."""
    words = (text or "").replace(",", " ").split()
    if words and (len(set(words)) != 3 or len(words) != 3 or not all(map(str.isdecimal, words))):
        raise ShadowError(
            f"Bands are three different numbers for R, G and B, as 3,2,1; not {text}."
        )
    return tuple(int(word) - 1 for word in words) or None


def with_pixels(image: Any, photo: Photo, pixels: np.ndarray) -> np.ndarray:
    """`image` with its valid values replaced by `pixels`: its colours, and then its other bands."""
    original = np.asarray(image)
    if photo.no_data is not None:
        # A GIS reads no-data band by band, so no band may gain or lose that value.
        before = np.atleast_3d(original)[..., list(photo.colour_bands + photo.other_bands)]
        was_missing = before == photo.no_data
        gained = (pixels == photo.no_data) & ~was_missing
        if pixels.dtype.kind == "f":
            pixels[gained] = np.nextafter(pixels[gained], before[gained])
        else:
            pixels[gained] = photo.no_data + np.sign(before[gained] - float(photo.no_data))
        pixels[was_missing] = before[was_missing]
    if photo.valid is None and photo.bands is None and original.size == pixels.size:
        return pixels.reshape(original.shape)
    result = original.copy()
    for channel, band in enumerate(photo.colour_bands + photo.other_bands):
        where = True if photo.valid is None else photo.valid
        np.copyto(np.atleast_3d(result)[..., band], pixels[..., channel], where=where)
    return result


def shape_for_area(shape: tuple[int, int], area: int) -> tuple[int, int]:
    """`shape` reduced to about `area` pixels. It is never enlarged."""
    scale = min(1.0, (area / (shape[0] * shape[1])) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(array: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Average when shrinking and interpolate when enlarging."""
    if array.shape[:2] == shape:
        return array
    if array.ndim == 3 and array.shape[2] > 4:  # OpenCV averages four channels at most
        groups = np.split(array, range(4, array.shape[2], 4), axis=2)
        return np.dstack([resize(group, shape) for group in groups])
    shrinks = shape[0] * shape[1] < array.shape[0] * array.shape[1]
    return cv2.resize(
        array, shape[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )


def coverage(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The share of each pixel at `shape` that a boolean mask covers."""
    return resize(mask.view(np.uint8) * np.uint8(255), shape).astype(np.float32) / 255


def resized_mask(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return resize(mask.view(np.uint8) * np.uint8(255), shape) > 127


def _resized_in_floats(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Floats make every bit depth agree. Strips bound the memory that they take."""
    rows = max(1, 1_000_000 // pixels.shape[1])
    narrow = map_in_threads(
        lambda strip: resize(strip.astype(np.float32), (len(strip), shape[1])),
        np.split(pixels, range(rows, len(pixels), rows)),
    )
    return np.atleast_3d(resize(np.concatenate(narrow), shape))


def other_bands_at(photo: Photo, shape: tuple[int, int]) -> np.ndarray:
    """The bands that are not its colours, with its white at 1, and NaN where they have no data."""
    result = np.empty((*shape, len(photo.other_bands)), np.float32)
    for index, band in enumerate(photo.other_bands):
        assert photo.all_bands is not None
        values = photo.all_bands[..., band]
        if photo.no_data is not None:
            values = np.where(values == photo.no_data, np.float32(np.nan), values)
        result[..., index] = _resized_in_floats(values, shape)[..., 0]
    return (result - photo.tone.black) / (photo.tone.white - photo.tone.black)


def working_copy(photo: Photo, shape: tuple[int, int]) -> WorkingCopy:
    small = _resized_in_floats(photo.pixels, shape)
    valid = np.ones(shape, bool)
    if photo.valid is not None:
        covered = coverage(photo.valid, shape)
        valid = covered > 0.5
        small = spread(small / np.maximum(covered, 0.5)[..., None], valid)
    rgb = np.clip(photo.decode(small), 0, 1)
    return WorkingCopy(np.repeat(rgb, 3, axis=2) if rgb.shape[2] == 1 else rgb, valid)


def spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give every pixel the value of the nearest `known` one."""
    if known.all() or not known.any():
        return values
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1]
