"""Errors of masks and of relit photos. Counts add, so a set's figures pool its pixels."""

from dataclasses import astuple, dataclass
from typing import Self

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.photo import Photo, resize

PAPER_SIZE = (256, 256)  # removal papers resize to this before scoring
BAND_RADIUS = 5


def _ratio(part: float, whole: float, scale: float = 1) -> float | None:
    return scale * part / whole if whole else None


@dataclass(frozen=True)
class _Sums:
    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class MaskErrors(_Sums):
    photos: int = 0
    shadow: int = 0
    missed: int = 0
    lit: int = 0
    overmarked: int = 0
    fraction_error: float = 0.0

    def summary(self) -> dict[str, float | None]:
        """Rates in %; None where the set has no pixel to measure one on."""
        shadow, lit = _ratio(self.missed, self.shadow, 100), _ratio(self.overmarked, self.lit, 100)
        return {
            "n": self.photos,
            "ber": None if shadow is None or lit is None else (shadow + lit) / 2,
            "shadow": shadow,
            "lit": lit,
            "iou": _ratio(self.shadow - self.missed, self.shadow + self.overmarked),
            "fraction_error": _ratio(self.fraction_error, self.photos, 100),
        }


def mask_errors(
    found: np.ndarray, truth: np.ndarray, valid: np.ndarray | None = None
) -> MaskErrors:
    if valid is not None:
        found, truth = found[valid], truth[valid]
    shadow, marked, both = (int(np.count_nonzero(m)) for m in (truth, found, truth & found))
    gap = abs(marked - shadow) / max(truth.size, 1)
    return MaskErrors(1, shadow, shadow - both, truth.size - shadow, marked - both, gap)


@dataclass(frozen=True)
class RemovalErrors(_Sums):
    """Sums of |ΔL*| + |Δa*| + |Δb*|, which removal papers call RMSE."""

    photos: int = 0
    shadow: int = 0
    shadow_error: float = 0.0
    lit: int = 0
    lit_error: float = 0.0
    band: int = 0
    band_error: float = 0.0
    psnr: float = 0.0

    def summary(self) -> dict[str, float | None]:
        return {
            "n": self.photos,
            "mae_shadow": _ratio(self.shadow_error, self.shadow),
            "mae_lit": _ratio(self.lit_error, self.lit),
            "mae_all": _ratio(self.shadow_error + self.lit_error, self.shadow + self.lit),
            "mae_band": _ratio(self.band_error, self.band),
            "psnr": _ratio(self.psnr, self.photos),
        }


def lab_error(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(colour.to_exact_lab(first) - colour.to_exact_lab(second)).sum(axis=2)


def removal_errors(result: Photo, free: Photo, mask: np.ndarray, *, native: bool) -> RemovalErrors:
    """The band is the pixels within BAND_RADIUS of the mask's edge, at the size scored."""
    shape = free.shape if native else PAPER_SIZE

    def scored(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA)

    ours, truth = (scored(p.decode(p.pixels) * np.ones(3, np.float32)) for p in (result, free))
    shadow = scored(mask.astype(np.float32)) > 0.5
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * BAND_RADIUS + 1,) * 2)
    band = cv2.morphologyEx(shadow.view(np.uint8), cv2.MORPH_GRADIENT, disc) > 0
    valid = True if result.valid is None else resize(result.valid.astype(np.float32), shape) > 0.99
    error = lab_error(ours, truth)
    sums = [
        value
        for where in (shadow & valid, ~shadow & valid, band & valid)
        for value in (int(where.sum()), float(error[where].sum(dtype=float)))
    ]
    squared = ((ours - truth) ** 2).mean(axis=2)[np.broadcast_to(valid, shape)]
    psnr = -10 * np.log10(squared.sum(dtype=float) / max(squared.size, 1) + 1e-10)
    return RemovalErrors(1, *sums, psnr)  # type: ignore[arg-type, call-arg]
