"""What a remover estimates, and applying it to the photo's own pixels, on the photo's device."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from napari_shadow.core import backend, colour
from napari_shadow.core.backend import Array
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Photo, resize
from napari_shadow.core.tiling import Window, assemble, enlarge, for_each_tile
from napari_shadow.core.upsampling import GuidedField

GAMMA = 2.2
NOISE = 0.04  # in sRGB; a colour that strays much further from its surroundings is real
SHADE_RADIUS = 8
FAINT_BLUE = 0.15  # in log R/B between light and shade
STRONGEST = 1.5
WARMTH = np.array([0.25, 0, -0.25], np.float32)  # added to the depth at a balance of 1


@dataclass(frozen=True)
class Adjustment:
    strength: float = 1.0  # 0 leaves the shadow, 1 removes it
    balance: float = 0.0  # of the restored light: -1 is cool, 1 is warm

    def __post_init__(self) -> None:
        if not (0 <= self.strength <= STRONGEST and -1 <= self.balance <= 1):
            raise ShadowError(f"Strength runs from 0 to {STRONGEST}, and balance from -1 to 1.")


def _planes(photo: Photo, pixels: Array) -> Array:
    return backend.to_planes(photo.decode(pixels))


def _warmth(photo: Photo, adjustment: Adjustment) -> Array:
    return photo.device.put(np.float32(adjustment.balance) * WARMTH[:, None, None])


@dataclass(frozen=True)
class Lighting:
    """A soft matte and a smooth gain field. It scales pixels, so it invents no texture."""

    photo: Photo
    matte: GuidedField
    depth: np.ndarray  # h x w x 3: the log of full light over the light in the umbra
    shade: np.ndarray | None = None  # h x w x 3: the local mean colour in shadow

    @cached_property
    def _fields(self) -> list[Array]:
        fields = [self.depth] if self.shade is None else [self.depth, self.shade]
        planes = (backend.to_planes(field.astype(np.float32, copy=False)) for field in fields)
        return list(map(self.photo.device.put, planes))

    def matte_on(self, window: Window) -> Array:
        """The share of the direct light that is blocked, at full size."""
        return self.matte.on_window(self.photo, window)

    def relit_on(self, window: Window, matte: Array, adjustment: Adjustment) -> Array:
        """The window as C x H x W in sRGB, with the light that `matte` blocks put back."""
        photo, xp = self.photo, backend.namespace(matte)
        source = _planes(photo, photo.on_window(window))
        depth = enlarge(self._fields[0], photo.shape, window)
        if adjustment.balance:
            depth = depth + _warmth(photo, adjustment)
        light = xp.exp(-depth)
        light *= matte
        light += 1 - matte
        log_light, power = xp.log(light), -float(adjustment.strength) / GAMMA
        if self.shade is None or source.shape[0] == 1:
            return xp.exp(log_light * power) * source
        shade = enlarge(self._fields[1], photo.shape, window)
        log_light = xp.maximum(log_light, depth * (_sun_flecks(source, shade, depth) - 1))
        log_light *= power
        gain = xp.exp(log_light)
        gain *= _calm(source, shade, matte, gain[1, ...])
        return gain


def _sum_and_warmth(planes: Array) -> tuple[Array, Array]:
    red, green, blue = (planes[channel, ...] for channel in range(3))
    return red + green + blue, red - blue


def _sun_flecks(source: Array, shade: Array, depth: Array) -> Array:
    """How far each pixel is along the way from the local shade to full sun.

    Flecks are too fine for the matte. A paler material is brighter too, but only sunlight is also
    warmer in step, so the lesser of the two signs counts, and nothing does under colourless shade.
    """
    xp, clamp = backend.namespace(source), backend.clamp
    ratio = clamp(source + 0.01, 0.01, math.inf)
    ratio /= shade + 0.01
    (brighter, warmer), (deep, blue) = _sum_and_warmth(xp.log(ratio)), _sum_and_warmth(depth)
    blue /= GAMMA
    by_brightness = brighter / clamp(deep / GAMMA, 0.3, math.inf)
    by_hue = warmer * blue / (blue * blue + FAINT_BLUE**2)
    return clamp(xp.minimum(by_brightness, by_hue), 0, 1) * clamp(blue / FAINT_BLUE - 1, 0, 1)


def _calm(source: Array, shade: Array, matte: Array, gain: Array) -> Array:
    """Damp the faint colour noise that the gain would amplify. Luma and clear colours stay."""
    speckle = shade * (colour.luma_of_planes(source) / colour.luma_of_planes(shade))
    speckle -= source
    power = sum(speckle[channel, ...] ** 2 for channel in range(3)) / NOISE**2
    speckle *= matte * backend.clamp(1 - 1 / gain, 0, 1) / (1 + power)
    speckle += source
    return speckle


def local_shade(rgb: np.ndarray, matte: np.ndarray) -> np.ndarray:
    """It is so smooth that it is computed, and kept, at a quarter of the size."""
    weights = matte * matte + 1e-3
    shape = max(1, matte.shape[0] // 4), max(1, matte.shape[1] // 4)
    sums = resize(cv2.merge([*(weights * backend.to_planes(rgb + 1e-4)), weights]), shape)
    sums = cv2.GaussianBlur(sums, (0, 0), SHADE_RADIUS / 4)
    return sums[..., :3] / sums[..., 3:]


@dataclass(frozen=True)
class Repaint:
    """Finished pixels under a hard mask."""

    photo: Photo
    mask: np.ndarray
    pixels: np.ndarray

    def matte_on(self, window: Window) -> Array:
        return self.photo.device.put(self.mask[window].astype(np.float32))

    def relit_on(self, window: Window, matte: Array, adjustment: Adjustment) -> Array:
        photo = self.photo
        before = _planes(photo, photo.on_window(window))
        after = _planes(photo, photo.device.put(self.pixels[window]))
        after = after * backend.namespace(after).exp(_warmth(photo, adjustment) / GAMMA)
        return before + (after - before) * (matte * float(adjustment.strength))


Removal = Lighting | Repaint


def full_matte(removal: Removal) -> np.ndarray:
    matte = assemble(removal.photo, removal.matte_on)
    if removal.photo.valid is not None:
        matte *= removal.photo.valid
    return matte


def _whole_pixels(pixels: np.ndarray) -> np.ndarray:
    """One item for each pixel, which NumPy copies under a mask many times faster."""
    return pixels.view(f"V{pixels.shape[2] * pixels.itemsize}")[..., 0]


def restore(
    removal: Removal, adjustment: Adjustment, matte: np.ndarray | None = None
) -> np.ndarray:
    """The relit pixels. Those outside the matte, its own or the one given, are left bit for bit."""
    photo = removal.photo
    result = np.empty(photo.pixels.shape, photo.pixels.dtype)

    def fill(window: Window) -> None:
        result[window] = photo.pixels[window]
        blocked = removal.matte_on(window) if matte is None else photo.device.put(matte[window])
        if adjustment.strength and (inside := backend.to_host(blocked > 0)).any():
            relit = photo.encode(backend.from_planes(removal.relit_on(window, blocked, adjustment)))
            pixels = np.ascontiguousarray(backend.to_host(relit), result.dtype)
            np.copyto(_whole_pixels(result)[window], _whole_pixels(pixels), where=inside)

    for_each_tile(photo, fill)
    return result
