"""How a shadow and a camera change a colour, undone. NumPy, CuPy and PyTorch all run this.

In linear light a shadow is one gain for each channel. A camera then bends the tones, so that the
gain acts around some other level than zero, and it may crush a channel, which then has to borrow
from the others:

    lit = gain × (shaded + mixing × matte × (luma − shaded) + pedestal) − pedestal
    gain = (1 − matte + matte × exp(−attenuation)) ^ (−1 / GAMMA)

The attenuation is the log of the full light over the light in the umbra. Channels lie on axis -3.
`maths` is the module with `exp`, `log` and `clamp`: our backend, or PyTorch.
"""

from typing import Any

from napari_shadow.core.backend import Array
from napari_shadow.core.colour import LUMA

GAMMA = 2.2
# The channels of a light field.
ATTENUATION, PEDESTAL, MIXING = slice(0, 3), slice(3, 6), slice(6, 7)
CHANNELS = 7
EDGE_RISE = 16
TYPICAL_LOSS = 0.85  # of the light, in an umbra
SURE_MATTE = 0.95


def channels(array: Array, which: slice) -> Array:
    return array[..., which, :, :]


def log_gain(maths: Any, matte: Array, attenuation: Array) -> Array:
    return maths.log(maths.exp(-attenuation) * matte + (1 - matte)) * (-1 / GAMMA)


def shaded_share(matte: Array) -> Array:
    """How far a stored value has gone from lit to fully shaded, in a typical shadow.

    Other bands go by this. Theirs can be so deep that any error in the matte would tell.
    """
    lost, most = (1 - (1 - m * TYPICAL_LOSS) ** (1 / GAMMA) for m in (matte, SURE_MATTE))
    return (lost / most).clip(0, 1)


def on_edge(maths: Any, matte: Array) -> Array:
    """How much a trim of the log gains counts. It mends rims, so it stays off umbra and light."""
    return maths.clamp(EDGE_RISE * matte * (1 - matte), 0, 1)


def relit(maths: Any, shaded: Array, matte: Array, field: Array, log_gains: Array) -> Array:
    red, green, blue = (channels(shaded, slice(c, c + 1)) for c in range(3))
    luma = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
    mixed = shaded + (luma - shaded) * (channels(field, MIXING) * matte)
    pedestal = channels(field, PEDESTAL)
    return maths.exp(log_gains) * (mixed + pedestal) - pedestal
