"""Carrying results from the working size to the photo's own, with edges that follow the photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_shadow.core import backend, colour
from napari_shadow.core.backend import Array
from napari_shadow.core.learning.platt import expit
from napari_shadow.core.photo import Photo
from napari_shadow.core.tiling import Window, enlarge_onto

BLACK_LEVEL = 0.04


def brightness(srgb: Array) -> Array:
    """The guide image. In logarithms a shadow's edge is one step, on any material."""
    grey = srgb[..., 0] if srgb.shape[2] == 1 else colour.luma(srgb)
    return backend.log(backend.clamp(grey, 0, 1) + BLACK_LEVEL)


def box(values: np.ndarray, radius: int) -> np.ndarray:
    return cv2.blur(values, (2 * radius + 1,) * 2)


@dataclass(frozen=True)
class GuidedField:
    """A quantity in 0..1, locally linear in brightness as in He, Sun and Tang's guided filter."""

    slope: np.ndarray
    offset: np.ndarray
    is_logit: bool = False  # then it is the quantity's logit that is linear

    def on_window(self, photo: Photo, window: Window) -> Array:
        """At full size, on the photo's device."""
        slope, values = (
            enlarge_onto(photo, photo.device.put(small), window)
            for small in (self.slope, self.offset)
        )
        if backend.namespace(slope).any(slope < 0):
            values = values + slope * brightness(photo.decode(photo.on_window(window)))
        return expit(values) if self.is_logit else backend.clamp(values, 0, 1)


def _slope(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> np.ndarray:
    guide_mean = box(guide, radius)
    covariance = box(guide * values, radius) - guide_mean * box(values, radius)
    slope = covariance / (box(guide * guide, radius) - guide_mean**2 + noise**2)
    # More shadow is never brighter; and an exact 0 spares flat tiles all further work.
    return slope * (slope < -1e-3)


def snap_to_edges(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> GuidedField:
    """The guided filter: moves the steps of `values` to the nearby edges of `guide`."""
    slope = _slope(values, guide, radius, noise)
    offset = box(values, radius) - slope * box(guide, radius)
    return GuidedField(box(slope, radius), box(offset, radius))


def add_detail(values: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> GuidedField:
    """Keeps `values` as they are at their own size, and sharpens them by the guide beyond it."""
    slope = _slope(values, guide, radius, noise) * (values > 0)
    return GuidedField(slope, values - slope * guide)
