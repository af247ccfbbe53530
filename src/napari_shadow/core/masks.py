"""Masks and strokes as users give them."""

from typing import Any

import cv2
import numpy as np

from napari_shadow.core.errors import ShadowError

UNMARKED, SHADOW, LIT = 0, 1, 2
MOST_LABELS = 32  # a larger maximum is a grey level, as in 0/255 with anti-aliased edges


def as_mask(mask: Any, shape: tuple[int, int]) -> np.ndarray:
    """A boolean mask from booleans, small labels, a 0/255 image or a probability."""
    array = np.asarray(mask)
    if array.ndim == 3 and array.shape[2] <= 4 and array.dtype.kind in "buif":
        array = _without_channels(array)
    _check_fit(array, shape, "mask")
    if array.dtype == bool:
        return np.ascontiguousarray(array)
    top = np.fmax.reduce(array, axis=None)
    return array > (top / 2 if top > MOST_LABELS else 0.5)


def _without_channels(array: np.ndarray) -> np.ndarray:
    if array.shape[2] in (1, 3):
        return array.max(axis=2)
    # Painted on a transparent layer, in whatever colour, the alpha is the mask.
    alpha = array[..., -1]
    return alpha if alpha.min() < alpha.max() else array[..., :-1].max(axis=2) * (alpha > 0)


def as_matte(mask: Any, shape: tuple[int, int]) -> np.ndarray | None:
    """The soft matte that a float or 16-bit mask with levels between its ends holds, or None."""
    array = np.asarray(mask)
    if array.shape != shape or not (array.dtype.kind == "f" or array.dtype == np.uint16):
        return None
    top = np.fmax.reduce(array, axis=None)
    if (top > 1) if array.dtype.kind == "f" else (top <= 255):
        return None
    matte = np.nan_to_num(array.astype(np.float32) / (1 if array.dtype.kind == "f" else 65535))
    return np.maximum(matte, 0) if ((matte > 0) & (matte < matte.max())).any() else None


def as_probability(values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """From a map whose 1 is the top of its unsigned type, or else is 1 or 255."""
    array = _without_channels(values) if values.ndim == 3 and values.shape[2] <= 4 else values
    _check_fit(array, shape, "probability map")
    low, high = array.min(), array.max()
    one = np.iinfo(array.dtype).max if array.dtype.kind == "u" else 255 if high > MOST_LABELS else 1
    if not 0 <= low <= high <= one:
        raise ShadowError(f"A probability lies within 0 to 1, not {low:.4g} to {high:.4g}.")
    return array.astype(np.float32) / np.float32(one)


def valid_in_all(*limits: np.ndarray | None) -> np.ndarray | None:
    """Where all of them are true. None stands for everywhere, in the result too."""
    given = [limit for limit in limits if limit is not None]
    return np.logical_and.reduce(given) if given else None


def picked(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The connected parts of `mask` under any of the (row, column) `points`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    places = np.rint(points).astype(np.intp).reshape(-1, 2)
    places = places[((places >= 0) & (places < mask.shape)).all(axis=1)]
    chosen = np.zeros(count, bool)
    chosen[parts[tuple(places.T)]] = True
    return chosen[parts] & mask


def signed_distance(inside: np.ndarray) -> np.ndarray:
    """Pixels from the edge of a mask, positive inside it."""
    inner, outer = (
        np.minimum(cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5), sum(inside.shape))
        for side in (inside, ~inside)
    )
    return np.where(inside, inner - 0.5, 0.5 - outer)


def as_strokes(strokes: Any, shape: tuple[int, int]) -> np.ndarray:
    array = np.asarray(strokes)
    _check_fit(array, shape, "stroke image")
    if array.dtype.kind == "f" or array.min() < UNMARKED or array.max() > LIT:
        raise ShadowError("Strokes are integers: 0 for unmarked, 1 for shadow and 2 for lit.")
    return array.astype(np.uint8, copy=False)


def shadow_dabs(strokes: np.ndarray) -> np.ndarray:
    """The row and column of each pixel painted as shadow. `np.argwhere` is many times slower."""
    return np.stack(np.divmod(np.flatnonzero(strokes == SHADOW), strokes.shape[1]), axis=1)


def _check_fit(array: np.ndarray, shape: tuple[int, int], kind: str) -> None:
    if array.dtype.kind not in "buif" or array.ndim != 2:
        raise ShadowError(f"A {kind} is a 2-D array of numbers, not {array.dtype} {array.shape}.")
    if array.shape != shape:
        raise ShadowError(
            f"The {kind} is {array.shape[1]} × {array.shape[0]} pixels, "
            f"but the photo is {shape[1]} × {shape[0]}."
        )
