import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_shadow.core.colour import LUMA
from napari_shadow.core.photo import as_photo
from napari_shadow.core.removal import lighting
from napari_shadow.core.removal.lighting import FAINT_BLUE, GAMMA, NOISE, WARMTH
from napari_shadow.core.tiling import CPU_TILE
from napari_shadow.core.upsampling import BLACK_LEVEL, GuidedField

sides = st.sampled_from([1, 2, 9, CPU_TILE + 1, 2 * CPU_TILE + 1])


def relight_plainly(rgb, slope, offset, depth, shade, strength, balance):
    """The whole photo at once, in float64."""
    size = rgb.shape[1::-1]
    slope, offset, depth, shade = (cv2.resize(a, size) for a in (slope, offset, depth, shade))
    matte = np.clip(slope * np.log(rgb @ LUMA + BLACK_LEVEL) + offset, 0, 1)[..., None]
    depth = depth + balance * WARMTH
    brighter, deep = np.log((rgb + 0.01) / (shade + 0.01)), depth / GAMMA
    warmer, blue = brighter @ [1, 0, -1], deep @ [1, 0, -1]
    by_brightness = brighter.mean(2) / np.maximum(deep.mean(2), 0.1)
    flecks = np.minimum(by_brightness, warmer * blue / (blue**2 + FAINT_BLUE**2)).clip(0, 1)
    flecks *= np.clip(blue / FAINT_BLUE - 1, 0, 1)
    restored = np.minimum(
        -np.log(1 - matte + matte / np.exp(depth)), depth * (1 - flecks[..., None])
    )
    gain = np.exp(restored * strength / GAMMA)
    speckle = rgb - shade * ((rgb @ LUMA) / (shade @ LUMA))[..., None]
    power = (speckle**2).sum(2, keepdims=True) / NOISE**2
    damping = matte * np.maximum(1 - 1 / gain[..., 1:2], 0) / (1 + power)
    return np.where(matte > 0, np.clip(gain * (rgb - speckle * damping), 0, 1), rgb)


@given(st.integers(0, 999), sides, sides, st.floats(0.1, 1.5), st.floats(-1, 1))
def test_relighting_by_tiles_equals_the_plain_formula(seed, height, width, strength, balance):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 65536, (height, width, 3), np.uint16)
    pixels[0, 0, 0] = 65535
    slope, offset = -rng.random((5, 7), np.float32) / 4, rng.random((5, 7), np.float32) * 2 - 1
    depth, shade = 0.3 + rng.random((5, 7, 3), np.float32), 0.1 + rng.random((2, 3, 3), np.float32)
    removal = lighting.Lighting(as_photo(pixels), GuidedField(slope, offset), depth, shade)
    found = lighting.restore(removal, lighting.Adjustment(strength, balance))
    expected = relight_plainly(pixels / 65535, slope, offset, depth, shade, strength, balance)
    np.testing.assert_allclose(found / 65535, expected, atol=1e-3)
