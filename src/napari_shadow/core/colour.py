"""Colour spaces. Images are float32, H x W x 3, in 0..1."""

import cv2
import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array

LUMA = (0.299, 0.587, 0.114)
_WHITE = np.array([[0.95047], [1.0], [1.08883]])
_TO_XYZ = (
    np.array(
        [
            [0.412453, 0.357580, 0.180423],
            [0.212671, 0.715160, 0.072169],
            [0.019334, 0.119193, 0.950227],
        ]
    )
    / _WHITE
)
_TO_LAB = np.array([[0.0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]])
_KNEE = 0.008856


def to_linear(srgb: Array) -> Array:
    xp = backend.namespace(srgb)
    curved = backend.exp(2.4 * backend.log((xp.maximum(srgb, 0.04045) + 0.055) / 1.055))
    return xp.where(srgb > 0.04045, curved, srgb / 12.92)


def to_srgb(linear: Array) -> Array:
    xp = backend.namespace(linear)
    curved = 1.055 * backend.exp(backend.log(xp.maximum(linear, 0.0031308)) / 2.4) - 0.055
    return xp.where(linear > 0.0031308, curved, linear * 12.92)


def to_lab(srgb: np.ndarray) -> np.ndarray:
    """CIELAB through OpenCV's table: fast, and right to about half a unit."""
    return cv2.cvtColor(srgb, cv2.COLOR_RGB2Lab)


def to_exact_lab(srgb: np.ndarray) -> np.ndarray:
    """CIELAB by its formula, for pixels that are written back or scored. Any leading shape."""
    xyz = to_linear(srgb) @ _TO_XYZ.T.astype(srgb.dtype)
    root = np.exp(np.log(np.maximum(xyz, _KNEE)) / 3)
    compressed = np.where(xyz > _KNEE, root, 7.787 * xyz + 16 / 116)
    to_lab = _TO_LAB.astype(srgb.dtype)
    return compressed @ to_lab[:, :3].T + to_lab[:, 3]


def from_exact_lab(lab: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(_TO_LAB[:, :3]).astype(lab.dtype)
    compressed = (lab - _TO_LAB[:, 3].astype(lab.dtype)) @ inverse.T
    cubed = compressed * compressed * compressed
    xyz = np.where(cubed > _KNEE, cubed, (compressed - 16 / 116) / 7.787)
    return to_srgb(xyz @ np.linalg.inv(_TO_XYZ).T.astype(lab.dtype))


def luma(srgb: Array) -> Array:
    if backend.on_host(srgb):
        return cv2.cvtColor(srgb, cv2.COLOR_RGB2GRAY)
    return luma_of_planes(backend.namespace(srgb).moveaxis(srgb, 2, 0))


def luma_of_planes(planes: Array) -> Array:
    return LUMA[0] * planes[0, ...] + LUMA[1] * planes[1, ...] + LUMA[2] * planes[2, ...]
