"""A result on screen as the file that the commands would write. This runs off the GUI thread."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError
from napari_shadow.io import photos
from napari_shadow.io.files import writing
from napari_shadow.io.photo_file import PhotoFile, upright
from napari_shadow.plugin.photo_layers import shows_as_picture

SAMPLES_ACROSS = 200
TOLERANCE = 0.02  # of white, for the median pixel; decoders differ a little
NO_ORIGINAL = "It has no metadata or georeferencing, since {} is gone or is not this photo."


@dataclass(frozen=True)
class Original:
    """A photo's layer, and where to look for the file that it came from."""

    pixels: (
        Any  # with all its bands last; it may be lazy. None for a mosaic, whose `file` is one pixel
    )
    path: Path | None = None
    file: PhotoFile | None = None
    page: int = 0
    bands: tuple[int, ...] | None = None
    orientation: int = 1  # the EXIF turn that the layer lacks


@dataclass(frozen=True)
class _Match:
    file: PhotoFile
    bands: tuple[int, ...] | None
    channels: list[int]  # of the layer, which hold the file's light bands
    is_encoded: bool  # the file is linear, and the layer shows it in sRGB

    @property
    def stored(self) -> np.ndarray:
        return np.atleast_3d(self.file.pixels)[..., self.file.light_bands(self.bands)]

    def shown(self, stored: np.ndarray) -> np.ndarray:
        return colour.to_srgb(stored) if self.is_encoded else stored


def _resembles(match: _Match, layer: np.ndarray) -> bool:
    stored, photo = match.stored, match.file.photo(match.bands)
    if stored.shape[:2] != layer.shape[:2] or max(match.channels) >= layer.shape[2]:
        return False
    sample = (slice(None, None, max(1, max(photo.shape) // SAMPLES_ACROSS)),) * 2
    gaps = np.abs(layer[sample][..., match.channels].astype(float) - match.shown(stored[sample]))
    gaps = gaps if photo.valid is None else gaps[photo.valid[sample]]
    gaps = gaps[np.isfinite(gaps)]
    return not gaps.size or bool(np.median(gaps) <= TOLERANCE * photo.white)


def _find_file(original: Original) -> _Match | None:
    """Another photo's GPS position would be worse than none, so the pixels must agree."""
    if not (original.file or original.path):
        return None
    layer = np.atleast_3d(upright(np.asarray(original.pixels), original.orientation))
    try:
        pages = [original.file] if original.file else photos.read_pages(original.path or Path())
    except ShadowError:
        return None
    for file in (*pages[original.page :], *pages[: original.page]):
        bands = original.bands or (None if file.colour_bands() else (0,))
        light, is_picture = file.light_bands(bands), shows_as_picture(file)
        channels = list(range(len(light))) if is_picture else light
        for is_encoded in (True, False) if file.encoding == "linear" else (False,):
            match = _Match(file, bands, channels, is_encoded)
            if max(bands or (0,)) < len(file.bands) and _resembles(match, layer):
                return match
    return None


def matching_file(original: Original) -> PhotoFile | None:
    """The file whose pixels the layer shows, if it lies as the layer does."""
    if original.pixels is None:
        return original.file
    match = _find_file(original) if original.orientation == 1 else None
    return match.file if match else None


def _note(original: Original) -> list[str]:
    return [NO_ORIGINAL.format(original.path)] if original.path else []


def relit_file(original: Original, pixels: Any) -> tuple[PhotoFile, list[str]]:
    """The original file with the relit `pixels`, and anything that the user should be told."""
    pixels, match = upright(np.asarray(pixels), original.orientation), _find_file(original)
    if match is None or match.stored.dtype != pixels.dtype:
        return PhotoFile(pixels), _note(original)
    stored, relit = match.stored, np.atleast_3d(pixels)[..., match.channels]
    is_kept = (relit == match.shown(stored)) | np.isnan(relit)
    light = np.where(is_kept, stored, colour.to_linear(relit) if match.is_encoded else relit)
    photo = match.file.photo(match.bands)
    in_order = light[..., list(photo.colour_bands + photo.other_bands)].astype(stored.dtype)
    return match.file.relit(photo, in_order, match.bands), []


def drawn_file(original: Original, pixels: np.ndarray, suffix: str) -> tuple[PhotoFile, list[str]]:
    """A mask or a matte, which lies on Earth where its photo does."""
    drawn, match = PhotoFile(upright(pixels, original.orientation)), _find_file(original)
    if match is None:
        return drawn, _note(original)
    if not match.file.place:
        return drawn, []
    valid = match.file.photo(match.bands).valid if suffix in photos.TIFF_SUFFIXES else None
    is_mask = pixels.dtype == np.uint8
    return replace(drawn, place=match.file.place, valid=valid, is_labels=is_mask), []


def write(path: Path, file: PhotoFile, quality: int) -> list[str]:
    """Write it with its sidecars, and say what the format could not keep."""
    sidecars = photos.sidecar_files(path, file)
    with writing(path) as stream:
        lost = photos.write_photo_into(stream, path, file, quality)
    for sidecar, data in sidecars.items():
        with writing(sidecar) as stream:
            stream.write(data)
    return [f"It does not keep {what}." for what in dict.fromkeys(lost)]
