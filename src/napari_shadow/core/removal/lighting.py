"""What a remover estimates, and applying it to the photo's own pixels."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Photo
from napari_shadow.core.upsampling import GuidedField, Window, enlarge, tiles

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


class Removal(Protocol):
    @property
    def photo(self) -> Photo: ...

    def matte_on(self, window: Window) -> np.ndarray:
        """The share of the direct light that is blocked, at full size."""

    def relit_on(self, window: Window, matte: np.ndarray, adjustment: Adjustment) -> np.ndarray:
        """The window in sRGB, with the light that `matte` blocks put back."""


@dataclass(frozen=True)
class Lighting:
    """A soft matte and a smooth gain field. It scales pixels, so it invents no texture."""

    photo: Photo
    matte: GuidedField
    depth: np.ndarray  # h x w x 3: the log of full light over the light in the umbra
    shade: np.ndarray | None = None  # h x w x 3: the local mean colour in shadow

    def matte_on(self, window: Window) -> np.ndarray:
        return self.matte.on_window(self.photo, window)

    def relit_on(self, window: Window, matte: np.ndarray, adjustment: Adjustment) -> np.ndarray:
        depth = enlarge(self.depth, self.photo.shape, window)
        if adjustment.balance:
            depth = depth + adjustment.balance * WARMTH
        source = self.photo.decode(self.photo.pixels[window])
        restored = -np.log(1 + matte[..., None] * (np.exp(-depth) - 1))
        if self.shade is None or source.shape[2] == 1:
            return np.exp(restored * np.float32(adjustment.strength / GAMMA)) * source
        shade = enlarge(self.shade, self.photo.shape, window)
        np.minimum(
            restored, depth * (1 - _sun_flecks(source, shade, depth))[..., None], out=restored
        )
        gain = np.exp(restored * np.float32(adjustment.strength / GAMMA))
        source = _calm(source, shade / colour.luma(shade)[..., None], matte, gain)
        return gain * source


def _sun_flecks(source: np.ndarray, shade: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """How far each pixel is along the way from the local shade to full sun.

    Flecks are too fine for the matte. A paler material is brighter too, but only sunlight is also
    warmer in step, so the lesser of the two signs counts, and nothing does under colourless shade.
    """
    axes = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1]], np.float32)
    brighter, warmer = cv2.split(
        cv2.transform(np.log((np.maximum(source, 0) + 0.01) / (shade + 0.01)), axes)
    )
    deep, blue = cv2.split(cv2.transform(depth, axes / GAMMA))
    by_brightness = brighter / np.maximum(deep, 0.1)
    by_hue = warmer * blue / (blue * blue + FAINT_BLUE**2)
    return np.clip(np.minimum(by_brightness, by_hue), 0, 1) * np.clip(blue / FAINT_BLUE - 1, 0, 1)


def _calm(source: np.ndarray, hue: np.ndarray, matte: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Damp the faint colour noise that the gain would amplify. Luma and clear colours stay."""
    speckle = source - colour.luma(source)[..., None] * hue
    power = cv2.transform(speckle * speckle, np.full((1, 3), 1 / NOISE**2, np.float32))
    damping = matte * np.maximum(1 - 1 / gain[..., 1], 0) / (1 + power)
    return source - speckle * damping[..., None]


def local_shade(rgb: np.ndarray, matte: np.ndarray) -> np.ndarray:
    weights = matte * matte + 1e-3
    mean = cv2.GaussianBlur((rgb + 1e-4) * weights[..., None], (0, 0), SHADE_RADIUS)
    return mean / cv2.GaussianBlur(weights, (0, 0), SHADE_RADIUS)[..., None]


@dataclass(frozen=True)
class Repaint:
    """Finished pixels under a hard mask."""

    photo: Photo
    mask: np.ndarray
    pixels: np.ndarray

    def matte_on(self, window: Window) -> np.ndarray:
        return self.mask[window].astype(np.float32)

    def relit_on(self, window: Window, matte: np.ndarray, adjustment: Adjustment) -> np.ndarray:
        before, after = (self.photo.decode(p[window]) for p in (self.photo.pixels, self.pixels))
        after = after * np.exp(adjustment.balance * WARMTH / GAMMA)
        return before + (after - before) * matte[..., None] * adjustment.strength


def full_matte(removal: Removal) -> np.ndarray:
    matte = np.empty(removal.photo.shape, np.float32)
    for window in tiles(matte.shape):
        matte[window] = removal.matte_on(window)
    return matte if removal.photo.valid is None else matte * removal.photo.valid


def restore(
    removal: Removal, adjustment: Adjustment, matte: np.ndarray | None = None
) -> np.ndarray:
    """The relit pixels. Those outside the matte, its own or the one given, are left bit for bit."""
    photo = removal.photo
    result = photo.pixels.copy()
    for window in tiles(photo.shape) if adjustment.strength else ():
        blocked = removal.matte_on(window) if matte is None else matte[window]
        if blocked.any():
            relit = photo.encode(removal.relit_on(window, blocked, adjustment))
            np.copyto(result[window], relit, where=blocked[..., None] > 0)
    return result
