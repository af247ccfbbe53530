"""What a remover estimates, and applying it to the photo's own pixels, on the photo's device."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Photo, coverage, working_copy
from napari_shadow.core.removal import light_model
from napari_shadow.core.removal.light_model import ATTENUATION, GAMMA, channels
from napari_shadow.core.tiling import Window, assemble, enlarge_onto, for_each_tile
from napari_shadow.core.upsampling import GuidedField

STRONGEST = 1.5
# What is added to the attenuation at a balance of 1, and at a tint of 1.
WARMTH = np.array([0.25, 0, -0.25], np.float32)
MAGENTA = np.array([0.15, -0.1, 0.15], np.float32)


@dataclass(frozen=True)
class Adjustment:
    strength: float = 1.0  # 0 leaves the shadow, 1 removes it
    balance: float = 0.0  # of the restored light: -1 is cool, 1 is warm
    tint: float = 0.0  # -1 is green, 1 is magenta

    def __post_init__(self) -> None:
        if not (0 <= self.strength <= STRONGEST and abs(self.balance) <= 1 and abs(self.tint) <= 1):
            raise ShadowError(
                f"Strength runs from 0 to {STRONGEST}, and balance and tint from -1 to 1."
            )

    @property
    def cast(self) -> np.ndarray:
        cast = np.float32(self.balance) * WARMTH + np.float32(self.tint) * MAGENTA
        return cast[:, None, None]


def _planes(photo: Photo, pixels: Array) -> Array:
    planes = backend.to_planes(photo.decode(pixels))
    return backend.namespace(planes).broadcast_to(planes, (3, *planes.shape[1:]))


def plain_field(attenuation: np.ndarray) -> np.ndarray:
    """The light field of a gain alone, from h x w x 3 attenuations."""
    field = np.zeros((light_model.CHANNELS, *attenuation.shape[:2]), np.float32)
    field[ATTENUATION] = np.moveaxis(attenuation, 2, 0)
    return field


@dataclass(frozen=True)
class Lighting:
    """A soft matte and a smooth light field. It rescales pixels, so it invents no texture."""

    photo: Photo
    matte: GuidedField
    field: np.ndarray  # light_model.CHANNELS x h x w
    trim: np.ndarray | None = None  # 3 x h x w at the matte's size: log gains along the edges
    other_attenuations: np.ndarray | None = None  # K x h x w, for the photo's other bands

    @cached_property
    def _placed(self) -> tuple[Array, Array]:
        put = self.photo.device.put
        return put(self.field), None if self.trim is None else put(self.trim)

    def matte_on(self, window: Window) -> Array:
        """The share of the direct light that is blocked, at full size."""
        return self.matte.on_window(self.photo, window)

    def relit_on(self, window: Window, matte: Array, adjustment: Adjustment) -> Array:
        """The window as 3 x H x W in sRGB, with the light that `matte` blocks put back."""
        photo, xp, (field, trim) = self.photo, backend.namespace(matte), self._placed
        field = enlarge_onto(photo, field, window)
        attenuation = channels(field, ATTENUATION)
        if adjustment.cast.any():
            attenuation = attenuation + photo.device.put(adjustment.cast)
        gains = light_model.log_gain(backend, matte, attenuation)
        if trim is not None and xp.any(matte < 1):
            gains += enlarge_onto(photo, trim, window) * light_model.on_edge(backend, matte)
        if adjustment.strength != 1:
            gains *= float(adjustment.strength)
            matte = matte * min(float(adjustment.strength), 1.0)
        shaded = _planes(photo, photo.on_window(window))
        return light_model.relit(backend, shaded, matte, field, gains)

    def reduced_to(self, small: Photo) -> Lighting:
        return replace(self, photo=small)


@dataclass(frozen=True)
class Repaint:
    """Finished pixels under a hard mask."""

    photo: Photo
    mask: np.ndarray
    pixels: np.ndarray
    other_attenuations: np.ndarray | None = None

    @classmethod
    def nothing(cls, photo: Photo) -> Repaint:
        no_attenuations = np.zeros((len(photo.other_bands), 1, 1), np.float32)
        return cls(photo, np.zeros(photo.shape, bool), photo.pixels, no_attenuations)

    def matte_on(self, window: Window) -> Array:
        return self.photo.device.put(self.mask[window].astype(np.float32))

    def relit_on(self, window: Window, matte: Array, adjustment: Adjustment) -> Array:
        photo = self.photo
        before = _planes(photo, photo.on_window(window))
        after = _planes(photo, photo.device.put(self.pixels[window]))
        after = after * photo.device.put(np.exp(adjustment.cast / GAMMA))
        return before + (after - before) * (matte * float(adjustment.strength))

    def reduced_to(self, small: Photo) -> Repaint:
        pixels = working_copy(replace(self.photo, pixels=self.pixels), small.shape).rgb
        return Repaint(small, coverage(self.mask, small.shape) > 0.5, pixels)


Removal = Lighting | Repaint


def full_matte(removal: Removal) -> np.ndarray:
    matte = assemble(removal.photo, removal.matte_on)
    if removal.photo.valid is not None:
        matte *= removal.photo.valid
    return matte


def _whole_pixels(pixels: np.ndarray) -> np.ndarray:
    """One item for each pixel, which NumPy copies under a mask many times faster."""
    return pixels.view(f"V{pixels.shape[2] * pixels.itemsize}")[..., 0]


def _other_bands_on(
    removal: Removal, window: Window, matte: np.ndarray, strength: float
) -> np.ndarray:
    photo, attenuations = removal.photo, removal.other_attenuations
    assert photo.all_bands is not None
    assert attenuations is not None, "a result never mixes relit bands with others"
    values = photo.all_bands[window][..., list(photo.other_bands)]
    attenuations = enlarge_onto(photo, attenuations, window)
    kept = 1 + light_model.shaded_share(matte) * np.expm1(-attenuations / GAMMA)
    black = np.float32(photo.tone.black)
    relit = (values - black) * np.moveaxis(kept**-strength, 0, 2) + black
    if values.dtype.kind != "f":
        limits = np.iinfo(values.dtype)
        relit = np.rint(relit).clip(limits.min, limits.max - (photo.no_data == limits.max))
    stays = (np.moveaxis(attenuations, 0, 2) == 0) | (values == photo.no_data)
    return np.where(stays, values, relit.astype(values.dtype))


def restore(
    removal: Removal, adjustment: Adjustment, matte: np.ndarray | None = None
) -> np.ndarray:
    """The relit colours, and then the photo's other bands.

    Pixels outside the matte, its own or the one given, are left bit for bit.
    """
    photo = removal.photo
    others = list(photo.other_bands)
    result = np.empty((*photo.shape, photo.pixels.shape[2] + len(others)), photo.pixels.dtype)

    def fill(window: Window) -> None:
        result[window][..., : photo.pixels.shape[2]] = photo.pixels[window]
        if photo.all_bands is not None:
            result[window][..., photo.pixels.shape[2] :] = photo.all_bands[window][..., others]
        blocked = removal.matte_on(window) if matte is None else photo.device.put(matte[window])
        if adjustment.strength and (inside := backend.to_host(blocked > 0)).any():
            relit = photo.encode(backend.from_planes(removal.relit_on(window, blocked, adjustment)))
            pixels = np.ascontiguousarray(backend.to_host(relit), result.dtype)
            if others:
                more = _other_bands_on(
                    removal, window, backend.to_host(blocked), adjustment.strength
                )
                pixels = np.ascontiguousarray(np.dstack([pixels, more]))
            np.copyto(_whole_pixels(result)[window], _whole_pixels(pixels), where=inside)

    for_each_tile(photo, fill)
    return result
